#include "voxaug/crop/random_crop.h"

namespace voxaug {
namespace {

using detail::Region;

Region place_region(const auto& options, Dims size, const Dims& largest, const Dims& shape,
                    Random& random) {
  if (options.random_size) {
    detail::require(std::ranges::equal(size, largest, std::less_equal{}), "the smallest size ",
                    size, " passes the largest, ", largest);
    for (int axis = 0; axis < shape.size(); ++axis)
      size[axis] = random.between(size[axis], largest[axis]);
  }
  return options.random_center ? detail::place_anywhere(size, shape, random)
                               : detail::middle_of(shape, size);
}

Region draw_region(const auto& options, const Dims& shape, Random& random) {
  const Dims size = resolve_sizes("roi_size", options.roi_size, shape);
  return place_region(
      options, size,
      options.random_size ? resolve_sizes("max_roi_size", options.max_roi_size, shape) : size,
      shape, random);
}

}  // namespace

Region RandSpatialCrop::draw(const Dims& shape, Random& random) const {
  return draw_region(options_, shape, random);
}

Region RandScaleCrop::draw(const Dims& shape, Random& random) const {
  return place_region(
      options_, detail::scaled_sizes("roi_scale", options_.roi_scale, shape),
      detail::scaled_sizes("max_roi_scale", options_.max_roi_scale.value_or(1.0), shape), shape,
      random);
}

void detail::RandomCrop::apply(Sample& sample, Run& run) const {
  const std::string* key = first_key(sample);
  if (key == nullptr) return;
  require_one_grid(sample, *key);
  const Dims shape = sample.image(*key).spatial_shape();
  const Region region = within_key(sample, *key, [&] { return draw(shape, draws()->own()); });
  detail::note_region(region, run);
  crop(sample, run, [&](const Dims&) { return region; });
}

std::vector<Region> RandSpatialCropSamples::draw_regions(Sample& sample, Run& /*run*/) const {
  // MONAI's dictionary form draws a seed, from which each key then draws the same regions.
  std::optional<Random> seeded;
  Random& random = is_dictionary_form() ? seeded.emplace(draws()->own().word()) : draws()->own();
  std::vector<Region> regions(num_samples());
  const std::string* key = first_key(sample);
  if (key == nullptr) return regions;
  require_one_grid(sample, *key);
  within_key(sample, *key, [&] {
    for (Region& region : regions)
      region = draw_region(options_, sample.image(*key).spatial_shape(), random);
  });
  return regions;
}

}  // namespace voxaug
