#include "voxaug/primitives/cropping.h"

#include <algorithm>
#include <cmath>

#include "voxaug/core/arguments.h"

namespace voxaug::detail {

Region Region::of(const Dims& start, const Dims& size) {
  Region region{.start = start, .end = start};
  for (int axis = 0; axis < size.size(); ++axis) region.end[axis] += size[axis];
  return region;
}

Margins overhang_of(const Region& region, const Dims& shape) {
  Margins overhang;
  for (int axis = 0; axis < shape.size(); ++axis) {
    overhang.before.push_back(std::max<std::int64_t>(-region.start[axis], 0));
    overhang.after.push_back(std::max<std::int64_t>(region.end[axis] - shape[axis], 0));
  }
  return overhang;
}

Dims scaled_sizes(std::string_view name, const Each<double>& scales, const Dims& shape) {
  scales.require_one_each(name, shape.size(), "spatial axes");
  Dims sizes = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const double size = std::ceil(scales[axis] * static_cast<double>(shape[axis]));
    require(size <= kMaxAxisLength, name, " makes ", size, " voxels of ", shape[axis]);
    if (size > 0) sizes[axis] = static_cast<std::int64_t>(size);
  }
  return sizes;
}

Region middle_of(const Dims& shape, const Dims& size) {
  Region region;
  for (int axis = 0; axis < shape.size(); ++axis) {
    region.start.push_back(std::max<std::int64_t>((shape[axis] / 2) - (size[axis] / 2), 0));
    region.end.push_back(std::min(region.start[axis] + size[axis], shape[axis]));
  }
  return region;
}

Region place_anywhere(const Dims& size, const Dims& shape, Random& random) {
  Region region;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t length = std::min(size[axis], shape[axis]);
    region.start.push_back(random.between(0, shape[axis] - length));
    region.end.push_back(region.start[axis] + length);
  }
  return region;
}

std::optional<Region> bounding_box(const BitMask& mask, const Dims& shape) {
  const int last_axis = shape.size() - 1;
  const std::int64_t row_length = shape[last_axis];
  Region box{.start = shape, .end = Dims::filled(shape.size(), 0)};
  for (std::int64_t first = mask.first_set(0, mask.size()); first < mask.size();) {
    Dims position = unravel(first, shape);
    const std::int64_t row_end = first - position[last_axis] + row_length;
    std::ranges::transform(box.start, position, box.start.begin(), std::ranges::min);
    position[last_axis] += mask.last_set(first, row_end) - first;
    for (int axis = 0; axis <= last_axis; ++axis)
      box.end[axis] = std::max(box.end[axis], position[axis] + 1);
    first = mask.first_set(row_end, mask.size());
  }
  return box.end[0] > 0 ? std::optional(box) : std::nullopt;
}

Value::Dict crop_to(Image& image, const Region& region) {
  const Dims shape = image.spatial_shape();
  Dims start;
  Dims size;
  Dims cut;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto first = std::clamp<std::int64_t>(region.start[axis], 0, shape[axis]);
    const auto end = std::clamp<std::int64_t>(region.end[axis], first, shape[axis]);
    start.push_back(first);
    size.push_back(end - first);
    cut.push_back(first);
    cut.push_back(shape[axis] - end);
  }
  image.crop(start, size);
  Value::Dict details;
  if (image.meta.keeps_history()) details.emplace_back("cropped", cut);
  return details;
}

void note_region(const Region& region, Run& run) {
  run.note_draw("start", region.start);
  run.note_draw("end", region.end);
}

void uncrop(Image& image, const Value& details, Queue& queue) {
  const auto cut = decoded<Dims>(details.at("cropped"));
  Dims before;
  Dims after;
  for (int i = 0; i < cut.size(); ++i) (i % 2 == 0 ? before : after).push_back(cut[i]);
  image.pad(queue, before, after);
}

}  // namespace voxaug::detail
