#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {

/// A transform whose keys are those of boxes: (N, 4) or (N, 6) arrays in the order of the axes.
class BoxTransform : public KeyedTransform {
 public:
  std::vector<std::string> row_keys() const override { return keys(); }

 protected:
  using KeyedTransform::KeyedTransform;

  /// The one key in `keys`, which is the argument named `argument`. Throws unless there is exactly
  /// one.
  std::string only_key(std::string_view argument, const Keys& keys) const;
};

namespace detail {

inline constexpr std::string_view kBoxArguments = R"(
  image_keys (key): the images.
  box_keys (key): (N, 4) or (N, 6) corners in the order of the axes, with the end excluded.
  box_ref_image_keys (key): the image that the boxes lie in.
  label_keys (key): what has a row for each box: arrays, lists and stacks of masks, on any
    device.)";

/// Adds a record to the history of `boxes`. When MONAI tracks metadata, a plain array has a history
/// too, which the Python package stores separately.
void record_boxes(Image& boxes, const Transform& step, bool fired,
                  const std::function<Value::Dict()>& details, Run& run);

/// Like `record_boxes`, for boxes that `map` has moved. `move_boxes_back` undoes the move.
void record_box_map(Image& boxes, const Transform& step, const std::optional<Affine>& map,
                    Run& run);
bool records_box_map(const Record& record);
void move_boxes_back(Image& boxes, const Record& record, Run& run);

/// The spatial shape of the image under `key`.
Dims shape_under(const Sample& sample, const std::string& key);

}  // namespace detail
}  // namespace voxaug
