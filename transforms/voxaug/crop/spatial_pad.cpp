#include "voxaug/crop/spatial_pad.h"

namespace voxaug {

using detail::Margins;

void Pad::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int k) {
    const Dims shape = image.spatial_shape();
    Value details = padder_.pad(image, margins_for(shape), k, run);
    record(image, kind_, shape, [&] { return std::move(details); });
  });
}

void Pad::invert(Image& image, const Record& record, Run& /*run*/) const {
  detail::Padder::unpad(image, record.details);
}

Margins SpatialPad::margins_for(const Dims& shape) const {
  const Dims size = resolve_sizes("spatial_size", options_.spatial_size, shape);
  return overhang_of(detail::fitted_to(shape, size, options_.method), shape);
}

Margins BorderPad::margins_for(const Dims& shape) const {
  const int count = options_.spatial_border.size();
  const int ends = 2 * shape.size();
  detail::require(count == 1 || count == shape.size() || count == ends, "spatial_border needs 1, ",
                  shape.size(), " or ", ends, " values, got ", count);
  Margins margins;
  for (int end = 0; end < ends; ++end)
    (end % 2 == 0 ? margins.before : margins.after)
        .push_back(std::max<std::int64_t>(options_.spatial_border[end * count / ends], 0));
  return margins;
}

Margins DivisiblePad::margins_for(const Dims& shape) const {
  Dims size = resolve_sizes("k", options_.k, Dims::filled(shape.size(), 1));
  for (int axis = 0; axis < shape.size(); ++axis)
    size[axis] *= (shape[axis] + size[axis] - 1) / size[axis];
  return overhang_of(detail::fitted_to(shape, size, options_.method), shape);
}

}  // namespace voxaug
