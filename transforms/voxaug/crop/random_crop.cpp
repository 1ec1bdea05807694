#include "voxaug/crop/random_crop.h"

#include "voxaug/primitives/fitting.h"

namespace voxaug {

using detail::Region;

Region detail::RandomRegions::draw(const Dims& shape, Random& random) const {
  Dims drawn = resolve_sizes("roi_size", size, shape);
  if (random_size) {
    const Dims largest = resolve_sizes("max_roi_size", largest_size, shape);
    require(std::ranges::equal(drawn, largest, std::less_equal{}), "the smallest size ", drawn,
            " passes the largest, ", largest);
    for (int axis = 0; axis < shape.size(); ++axis)
      drawn[axis] = random.between(drawn[axis], largest[axis]);
  }
  return random_centre ? place_anywhere(drawn, shape, random) : middle_of(shape, drawn);
}

void RandSpatialCrop::apply(Sample& sample, Run& run) const {
  const std::string* key = first_key(sample);
  if (key == nullptr) return;
  require_one_grid(sample, *key);
  const Dims shape = sample.image(*key).spatial_shape();
  const Region region =
      within_key(sample, *key, [&] { return regions_.draw(shape, draws()->own()); });
  detail::note_region(region, run);
  for_each_image(sample, run, [&](Image& image, int) {
    Value::Dict details = detail::crop_to(image, region);
    record(image, kName, shape, [&] { return std::move(details); });
  });
}

void RandSpatialCrop::invert(Image& image, const Record& record, Run& run) const {
  detail::uncrop(image, record.details, run);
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
      region = regions_.draw(sample.image(*key).spatial_shape(), random);
  });
  return regions;
}

}  // namespace voxaug
