#include "voxaug/primitives/fitting.h"

#include <algorithm>

namespace voxaug::detail {

Region middle_of(const Dims& shape, const Dims& size) {
  Region region;
  for (int axis = 0; axis < shape.size(); ++axis) {
    region.start.push_back(std::max<std::int64_t>((shape[axis] / 2) - (size[axis] / 2), 0));
    region.end.push_back(std::min(region.start[axis] + size[axis], shape[axis]));
  }
  return region;
}

Margins margins_up_to(const Dims& shape, const Dims& size, PadMethod method) {
  Margins margins;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t missing = std::max<std::int64_t>(size[axis] - shape[axis], 0);
    margins.before.push_back(method == PadMethod::kSymmetric ? missing / 2 : 0);
    margins.after.push_back(missing - margins.before[axis]);
  }
  return margins;
}

Value fit(Image& image, const Dims& size, PadMethod method, const Padder& padder, int k,
          Queue& queue) {
  const Dims shape = image.spatial_shape();
  Region region = middle_of(shape, size);
  const auto [before, after] = margins_up_to(shape, size, method);
  for (int axis = 0; axis < shape.size(); ++axis) {
    region.start[axis] -= before[axis];
    region.end[axis] += after[axis];
  }
  return cut_out(image, region, padder, k, queue);
}

Value cut_out(Image& image, const Region& region, const Padder& padder, int k, Queue& queue) {
  const Margins overhang = overhang_of(region, image.spatial_shape());
  Value::Dict details = crop_to(image, region);
  Value pad = padder.pad(image, overhang, k, queue);
  if (!image.meta.keeps_history()) return {};
  details.emplace_back("pad_info", Value::Dict{{"class", "Pad"}, {"extra_info", std::move(pad)}});
  return details;
}

void unfit(Image& image, const Value& details, Queue& queue) {
  Padder::unpad(image, details.at("pad_info").at("extra_info"));
  uncrop(image, details, queue);
}

}  // namespace voxaug::detail
