#include "voxaug/detection/box_masks.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/parts.h"
#include "voxaug/primitives/cropping.h"
#include "voxaug/primitives/voxel_masks.h"

namespace voxaug {
namespace {

using detail::require;

/// MONAI's ellipsoid: a ball as wide as the longest side, shrunk to the others by nearest voxels.
Tensor ellipsoid(const Dims& size, double inside, double outside) {
  const std::int64_t width = std::ranges::max(size);
  const double radius = static_cast<double>(width) / 2;
  Tensor voxels = Tensor::empty(size.with(0, 1), DType::kInt16);
  const std::span values(voxels.data<std::int16_t>(), voxels.size());
  for (std::int64_t i = 0; i < voxels.size(); ++i) {
    const Dims place = unravel(i, size);
    double squared = 0;
    for (int axis = 0; axis < size.size(); ++axis) {
      const float scale = static_cast<float>(width) / static_cast<float>(size[axis]);
      const double offset = std::floor(static_cast<float>(place[axis]) * scale) + 0.5 - radius;
      squared += offset * offset;
    }
    values[i] = static_cast<std::int16_t>(squared <= radius * radius ? inside : outside);
  }
  return voxels;
}

/// An array of the same kind as `model`, with its metadata.
Image like(const Image& model, Plan plan) {
  Image image;
  image.plan = std::move(plan);
  image.meta = model.meta;
  detail::ObjectModel::own_memory(image);
  return image;
}

}  // namespace

std::vector<std::string> BoxMasks::row_keys() const {
  std::vector<std::string> keys = box_keys_;
  keys.insert(keys.end(), mask_keys_.begin(), mask_keys_.end());
  keys.insert(keys.end(), label_keys_.begin(), label_keys_.end());
  return keys;
}

BoxToMask::BoxToMask(Options options) : BoxMasks(kName, options), options_(std::move(options)) {
  require_one_per_key("box_ref_image_keys", options_.box_ref_image_keys);
}

std::vector<std::string> BoxToMask::inputs() const {
  std::vector<std::string> keys = row_keys();
  std::ranges::copy(options_.box_ref_image_keys, std::back_inserter(keys));
  return keys;
}

Plan BoxToMask::paint(Image& boxes, Image& labels, const Dims& shape, Run& run) const {
  const detail::BoxTable given = detail::BoxTable::read(boxes, run);
  given.require_rank_of(shape);
  given.require_ordered();
  const std::vector<double> classes = detail::read_numbers(labels, run);
  require(classes.size() == given.rows.size(), "expected a class for each of ", given.rows.size(),
          " boxes, got the shape ", labels.plan.shape());
  const Device device = boxes.plan.device();
  std::vector<Inlay> inlays;
  for (std::int64_t row = 0; row < std::ssize(classes); ++row) {
    const double value = detail::as_fill(classes[row] + shift(), DType::kInt16);
    require(value > background(), "box ", row, " has the class ", classes[row],
            ", but the lowest is to be ", background() + 1 - shift());
    Dims start;
    Dims size;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const double low = std::trunc(given.rows[row].low.at(axis));
      const double high = std::trunc(given.rows[row].high.at(axis));
      require(low >= 0 && high <= static_cast<double>(shape[axis]), "box ", row, " runs from ", low,
              " to ", high, " on axis ", axis, " of the spatial shape ", shape,
              "; clip it first, with ClipBoxToImage");
      start.push_back(static_cast<std::int64_t>(low));
      size.push_back(static_cast<std::int64_t>(high - low));
    }
    if (size.product() == 0) continue;
    inlays.push_back(
        {.start = start.with(0, row),
         .values = options_.ellipse_mask
                       ? Plan(run.context().transfer(ellipsoid(size, value, background()), device))
                       : Plan::filled(run, device, size.with(0, 1), DType::kInt16, value)});
  }
  const std::int64_t channels = std::max<std::int64_t>(std::ssize(classes), 1);
  Plan masks = Plan::filled(run, device, shape.with(0, channels), DType::kInt16, background());
  overwrite(masks, std::move(inlays), run);
  return masks;
}

void BoxToMask::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> made;
  for_each_item(sample, [&](Item& item, int k) {
    Image& boxes = as_image(item);
    const Dims shape = detail::shape_under(sample, options_.box_ref_image_keys[k]);
    made.emplace_back(mask_key(k),
                      like(boxes, paint(boxes, sample.image(label_key(k)), shape, run)));
  });
  for (auto& [key, masks] : made) sample.set(key, std::move(masks));
}

std::pair<Image, Image> MaskToBox::find_boxes(Image& masks, Run& run) const {
  const Dims shape = masks.spatial_shape();
  require(shape.size() >= 2, "expected masks with two or three spatial axes, got the shape ",
          masks.plan.shape());
  masks.plan.flush(run);
  Image above_background = like(masks, masks.plan);
  if (background() != 0) above_background.plan.apply(run, Plan::Op::kSubtract, background());
  std::vector<detail::MaskRequest> requests;
  for (std::int64_t channel = 0; channel < masks.channels() && shape.product() > 0; ++channel)
    requests.push_back({.image = &above_background, .first_channel = channel});

  std::vector<double> corners;
  std::vector<Plan> first_voxels;
  const std::vector<BitMask> packed = detail::pack_masks(requests, run);
  for (const BitMask& bits : packed) {
    const std::optional<detail::Region> box = detail::bounding_box(bits, shape);
    if (!box) continue;
    corners.insert(corners.end(), box->start.begin(), box->start.end());
    corners.insert(corners.end(), box->end.begin(), box->end.end());
    const Dims first =
        unravel(bits.first_set(0, bits.size()), shape).with(0, &bits - packed.data());
    Plan& voxel = first_voxels.emplace_back(masks.plan);
    for (int axis = 0; axis < first.size(); ++axis) voxel.crop(axis, first[axis], 1);
  }
  std::vector<double> classes;
  if (!first_voxels.empty()) {
    Image values = like(masks, Plan::concatenate(run, first_voxels));
    classes = detail::read_numbers(values, run);
  }
  for (double& value : classes) {
    value -= shift();
    const double stored = visit_dtype(options_.label_dtype, [value]<class T>(T) {
      return detail::convert<double>(detail::convert<T>(value));
    });
    if (stored == value && value == std::trunc(value)) continue;
    warn_once(
        run, "class",
        detail::concat("a mask starts with the value ", value, ", which is no class of the ",
                       "label_dtype ", options_.label_dtype, "; resample masks with the mode ",
                       "'nearest', and choose a type that holds their classes"));
  }

  const std::int64_t count = std::ssize(classes);
  std::pair found{like(masks, masks.plan), like(masks, masks.plan)};
  detail::write_numbers(found.first, corners, {count, std::int64_t{2} * shape.size()},
                        options_.box_dtype, run);
  detail::write_numbers(found.second, classes, {count}, options_.label_dtype, run);
  return found;
}

void MaskToBox::apply(Sample& sample, Run& run) const {
  std::vector<Sample::Entry> made;
  for_each_item(sample, [&](Item& item, int k) {
    Image& masks = as_image(item);
    auto [boxes, classes] = find_boxes(masks, run);
    made.emplace_back(box_key(k), std::move(boxes));
    made.emplace_back(label_key(k), std::move(classes));
    if (shift() == 0) return;
    // The background may turn negative.
    const DType dtype = promote(masks.plan.dtype(), DType::kInt8);
    masks.plan.apply(run, Plan::Op::kSubtract, shift());
    masks.plan.cast(run, dtype);
  });
  for (auto& [key, array] : made) sample.set(key, std::move(array));
}

}  // namespace voxaug
