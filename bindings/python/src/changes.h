// How the metadata of a result differs from that of the object it came from.

#pragma once

#include <span>
#include <vector>

#include "objects.h"
#include "voxaug/sample/image.h"

namespace voxaug::python {

/// The id of a transform whose records Python does not want.
inline constexpr std::uint64_t kUntraced = 0;

/// The MetaTensor or Image that an image came from.
struct Origin {
  std::shared_ptr<PyObject> object;
  Affine affine;
  std::optional<ChannelDim> channel_dim;
  bool is_meta_tensor = false;
  bool has_4x4_affine = false;
  int rank = 0;
};

/// None if there is no such object.
py::handle origin_of(const Metadata& meta);

/// Whether `meta` still equals the metadata of the object that it came from.
bool is_unchanged(const Metadata& meta);

/// The history, as MONAI's dictionaries.
py::list records_of(const Metadata& meta);

/// Copies the records, including their nested dictionaries and lists.
py::object copy_records(py::handle records, int depth = 0);

/// The fields of `voxaug._wrappers.Changes`.
py::tuple changes_of(const Image& image);

/// The `groups` and `columns` of `voxaug._wrappers.meta_tensor_batch`, for images of `rank` axes.
py::tuple changes_of(std::span<const Metadata> all, int rank);

/// Computes `changes_of` a batch when Python calls it.
struct LaterChanges {
  std::vector<Metadata> all;
  int rank = 0;
};

/// Moves `all` into a `LaterChanges`. Null if the batch cannot be wrapped without reading `all`.
py::object later_changes_of(std::vector<Metadata>& all, int rank);

/// Returns the affines as one (N, 4, 4) array.
Tensor affines_of(std::span<const Metadata> all);

}  // namespace voxaug::python
