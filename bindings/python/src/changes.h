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
  std::optional<ChannelDim> channel_dim;
  bool has_4x4_affine = false;
  int rank = 0;
};

/// Turns records into dictionaries. Those of a batch are nearly the same, and copying a dictionary
/// takes a tenth of the time of building it. Equal records share one, as MONAI's do after a copy.
class RecordWriter {
 public:
  /// `row` is the image's place in its batch. `meta` must outlive the writer.
  py::list operator()(const Metadata& meta, std::size_t row);

 private:
  struct Written {
    const Value* details = nullptr;
    py::object dict;
  };
  /// For the records that differ only in their details.
  struct Template {
    const Record* record;
    py::object own;
    py::object applied;
    std::vector<Written> rows;
    std::size_t last_row = 0;
  };

  py::handle written(const Record& record, std::size_t row);
  Template& template_for(const Record& record);

  std::vector<Template> templates_;
};

/// None if there is no such object.
py::handle origin_of(const Metadata& meta);

/// Whether it is still the metadata of that object.
bool is_unchanged(const Metadata& meta);

/// The history, as MONAI's dictionaries.
py::list records_of(const Metadata& meta);

/// The fields of `voxaug._wrappers.Changes`.
py::tuple changes_of(const Image& image);

/// The `groups` and `columns` of `voxaug._wrappers.meta_tensor_batch`.
py::tuple changes_of(std::span<const Image* const> images, RecordWriter& write);

/// (N, 4, 4).
Tensor affines_of(std::span<const Image* const> images);

}  // namespace voxaug::python
