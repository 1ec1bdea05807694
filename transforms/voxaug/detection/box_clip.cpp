#include "voxaug/detection/box_clip.h"

#include <algorithm>

#include "voxaug/detection/row_picker.h"
#include "voxaug/sample/attachment.h"

namespace voxaug {
namespace detail {
namespace {

/// Says whether the box is still a voxel wide on every axis.
bool clip(Corners& box, const Dims& start, const Dims& size) {
  bool is_wide = true;
  for (int axis = 0; axis < size.size(); ++axis) {
    double& low = box.low.at(axis);
    double& high = box.high.at(axis);
    for (double* end : {&low, &high})
      *end =
          std::clamp(*end - static_cast<double>(start[axis]), 0.0, static_cast<double>(size[axis]));
    // In float32, as MONAI decides it.
    is_wide &= static_cast<float>(high) >= static_cast<float>(low) + 1;
  }
  return is_wide;
}

double volume_of(const Corners& box, int rank) {
  double volume = 1;
  for (int axis = 0; axis < rank; ++axis) volume *= box.high.at(axis) - box.low.at(axis);
  return volume;
}

template <class Row>
std::vector<Row> only(const std::vector<Row>& rows, const std::vector<std::int64_t>& kept) {
  std::vector<Row> result;
  result.reserve(kept.size());
  for (const std::int64_t row : kept) result.push_back(rows[row]);
  return result;
}

}  // namespace

void Clipping::operator()(Sample& sample, const Dims& start, const Dims& size, Run& run) const {
  Image& array = sample.image(box_key);
  std::vector<std::int64_t> kept;
  std::int64_t count = 0;
  within_key(box_key, [&] {
    BoxTable boxes = BoxTable::read(array, run);
    boxes.require_rank_of(size);
    if (drops) require_labels_named(array, label_keys);
    for (Corners& box : boxes.rows) {
      const double least = least_share * volume_of(box, boxes.rank);
      const bool is_wide = clip(box, start, size);
      if (!drops || (is_wide && volume_of(box, boxes.rank) >= least)) kept.push_back(count);
      ++count;
    }
    boxes.rows = only(boxes.rows, kept);
    boxes.write(array, array.plan.dtype(), run);
  });
  if (array.anchor != nullptr && std::ssize(array.anchor->frames) == count) {
    auto attachment = std::make_shared<Attachment>(*array.anchor);
    attachment->frames = only(attachment->frames, kept);
    array.anchor = attachment;
  }
  RowPicker picker(Tensor::copy_of<std::int64_t>(kept, {std::ssize(kept)}), count, run);
  for (auto key = label_keys.begin(); key != label_keys.end(); ++key) {
    Item& labels = sample.at(*key);
    const bool is_done = *key == box_key || std::find(label_keys.begin(), key, *key) != key;
    if (!is_done) within_key(*key, [&] { picker.pick(labels); });
  }
}

std::vector<std::string> Clipping::keys() const {
  std::vector<std::string> keys = label_keys;
  keys.push_back(box_key);
  return keys;
}

}  // namespace detail

ClipBoxToImage::ClipBoxToImage(const Options& options)
    : BoxTransform(kName, options),
      clip_{.box_key = only_key("box_keys", options.box_keys),
            .label_keys = options.label_keys.values(),
            .drops = options.remove_empty,
            .least_share = checked_probability(options.min_visibility, "min_visibility")},
      image_key_(only_key("box_ref_image_keys", options.box_ref_image_keys)) {
  require_argument(options.remove_empty || options.min_visibility == 0,
                   "min_visibility needs remove_empty=True");
}

std::vector<std::string> ClipBoxToImage::inputs() const {
  std::vector<std::string> keys = clip_.keys();
  keys.push_back(image_key_);
  return keys;
}

void ClipBoxToImage::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  const Dims shape = detail::shape_under(sample, image_key_);
  clip_(sample, Dims::filled(shape.size(), 0), shape, run);
}

}  // namespace voxaug
