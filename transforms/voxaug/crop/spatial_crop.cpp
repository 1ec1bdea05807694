#include "voxaug/crop/spatial_crop.h"

#include <algorithm>
#include <cmath>

namespace voxaug {
namespace {

using detail::encode;

/// Pairs the values of two arguments axis by axis. A lone value serves every axis of the other.
std::vector<std::array<std::int64_t, 2>> pair_up(const std::string& transform,
                                                 const Each<double>& a, const Each<double>& b) {
  const int count = std::max(a.size(), b.size());
  std::vector<std::array<std::int64_t, 2>> pairs(count);
  for (const int side : {0, 1}) {
    const std::vector<double>& values = (side == 0 ? a : b).values();
    detail::require(std::ssize(values) == count || values.size() == 1, transform, ": ", encode(a),
                    " and ", encode(b), " differ in length");
    for (int axis = 0; axis < count; ++axis) {
      const double value = values[values.size() == 1 ? 0 : axis];
      detail::require(std::abs(value) < 0x1p60, transform, ": a region cannot have the coordinate ",
                      value);
      pairs[axis].at(side) = static_cast<std::int64_t>(value);
    }
  }
  return pairs;
}

}  // namespace

SpatialCrop::SpatialCrop(const Options& options)
    : Crop(kName, options), slices_(options.roi_slices.value_or(std::vector<Slice>{})) {
  const int ways = (slices_.empty() ? 0 : 1) + (options.roi_center || options.roi_size ? 1 : 0) +
                   (options.roi_start || options.roi_end ? 1 : 0);
  require_argument(
      ways == 1 && options.roi_center.has_value() == options.roi_size.has_value() &&
          options.roi_start.has_value() == options.roi_end.has_value(),
      "give exactly one of roi_center with roi_size, roi_start with roi_end, and roi_slices");
  for (const Slice& slice : slices_) {
    require_argument(slice.size() == 2 || (slice.size() == 3 && slice[2].value_or(1) == 1),
                     "a slice needs a start, a stop and a step of 1, got ", encode(slice));
  }
  if (options.roi_center && options.roi_size) {
    for (const auto& [centre, size] : pair_up(name(), *options.roi_center, *options.roi_size)) {
      require_argument(size >= 0, "roi_size cannot be negative, got ", size);
      const std::int64_t start = std::max<std::int64_t>(centre - (size / 2), 0);
      slices_.push_back({start, start + size});
    }
  }
  if (options.roi_start && options.roi_end) {
    for (const auto& [start, end] : pair_up(name(), *options.roi_start, *options.roi_end)) {
      slices_.push_back({std::max<std::int64_t>(start, 0), std::max<std::int64_t>(end, 0)});
    }
  }
}

detail::Region SpatialCrop::region_in(const Dims& shape) const {
  detail::Region region{.start = Dims::filled(shape.size(), 0), .end = shape};
  for (int axis = 0; axis < std::min<std::int64_t>(shape.size(), std::ssize(slices_)); ++axis) {
    const auto from_start = [&](std::int64_t position) {
      return position < 0 ? position + shape[axis] : position;
    };
    region.start[axis] = from_start(slices_[axis][0].value_or(0));
    region.end[axis] = from_start(slices_[axis][1].value_or(shape[axis]));
  }
  return region;
}

void SpatialCrop::apply(Sample& sample, Run& run) const {
  if (const std::string* key = first_key(sample)) require_one_grid(sample, *key);
  crop(sample, run, [&](const Dims& shape) { return region_in(shape); });
}

}  // namespace voxaug
