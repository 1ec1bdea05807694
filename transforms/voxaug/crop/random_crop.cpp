#include "voxaug/crop/random_crop.h"

namespace voxaug {
namespace {

using detail::Region;

Region draw_region(const auto& options, const Dims& shape, Random& random) {
  Dims size = resolve_sizes("roi_size", options.roi_size, shape);
  if (options.random_size) {
    const Dims largest = resolve_sizes("max_roi_size", options.max_roi_size, shape);
    detail::require(std::ranges::equal(size, largest, std::less_equal{}), "the smallest size ",
                    size, " passes the largest, ", largest);
    for (int axis = 0; axis < shape.size(); ++axis)
      size[axis] = random.between(size[axis], largest[axis]);
  }
  return options.random_center ? detail::place_anywhere(size, shape, random)
                               : detail::middle_of(shape, size);
}

}  // namespace

void RandSpatialCrop::apply(Sample& sample, Run& run) const {
  const std::string* key = first_key(sample);
  if (key == nullptr) return;
  require_one_grid(sample, *key);
  const Dims shape = sample.image(*key).spatial_shape();
  const Region region =
      within_key(sample, *key, [&] { return draw_region(options_, shape, draws()->own()); });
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
