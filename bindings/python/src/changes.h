// How the metadata of a result differs from that of the object it came from.

#pragma once

#include <span>

#include "objects.h"
#include "voxaug/sample/image.h"

namespace voxaug::python {

/// The id of a transform whose records Python does not want.
inline constexpr std::uint64_t kUntraced = 0;

/// The MetaTensor or Image that an image came from.
struct Origin {
  std::shared_ptr<PyObject> object;
  Affine affine;
  bool has_4x4_affine = false;
  int rank = 0;
};

/// None if there is no such object.
py::handle origin_of(const Metadata& meta);

/// The history, as MONAI's dictionaries.
py::list records_of(const Metadata& meta);

/// The fields of `voxaug._wrappers.Changes`.
py::tuple changes_of(const Image& image);

/// The `groups` and `columns` of `voxaug._wrappers.meta_tensor_batch`.
py::tuple changes_of(std::span<const Image* const> images);

/// (N, 4, 4).
Tensor affines_of(std::span<const Image* const> images);

}  // namespace voxaug::python
