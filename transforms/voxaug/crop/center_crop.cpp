#include "voxaug/crop/center_crop.h"

#include "voxaug/primitives/fitting.h"

namespace voxaug {

void CenterSpatialCrop::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    const Dims shape = image.spatial_shape();
    Value::Dict details =
        detail::crop_to(image, detail::middle_of(shape, resolve_sizes("roi_size", size_, shape)));
    record(image, kName, shape, [&] { return std::move(details); });
  });
}

void CenterSpatialCrop::invert(Image& image, const Record& record, Run& run) const {
  detail::uncrop(image, record.details, run);
}

ResizeWithPadOrCrop::ResizeWithPadOrCrop(const Options& options)
    : KeyedTransform(kName, options),
      size_(options.spatial_size),
      method_(options.method),
      padder_(name(), options, options.mode) {
  require_one_per_key("mode", options.mode);
  make_crop();
}

void ResizeWithPadOrCrop::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int k) {
    const Dims shape = image.spatial_shape();
    Value details =
        detail::fit(image, resolve_sizes("spatial_size", size_, shape), method_, padder_, k, run);
    record(image, kName, shape, [&] { return std::move(details); });
  });
}

void ResizeWithPadOrCrop::invert(Image& image, const Record& record, Run& run) const {
  detail::unfit(image, record.details, run);
}

}  // namespace voxaug
