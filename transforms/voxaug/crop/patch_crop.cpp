#include "voxaug/crop/patch_crop.h"

namespace voxaug {

void PatchCrop::pad_with(const Each<double>& values) {
  require_one_per_key("pad_value", values);
  pad_values_ = values;
}

void PatchCrop::apply_to_all(Samples& samples, Run& run) const {
  if (is_guided()) run.end_merges(samples);
  Samples patches;
  patches.reserve(samples.size() * num_samples_);
  for (Sample& sample : samples) {
    const std::vector<detail::Region> regions = draw_regions(sample, run);
    for_each_image(sample, run, [](Image&, int) {});
    // Each patch gets its own copy of the arrays that are not cropped, too.
    for (auto& [key, item] : sample) {
      if (auto* image = std::get_if<Image>(&item)) image->plan.detach();
    }
    for (int number = 0; number < std::ssize(regions); ++number) {
      for_each_item(patches.emplace_back(sample), [&](Item& item, int k) {
        cut(as_image(item), regions[number], k, number, run);
      });
      run.log_draws(patches.back(), name(), [&] { detail::note_region(regions[number], run); });
    }
  }
  samples = std::move(patches);
  run.sibling_patches = num_samples_;
}

void PatchCrop::cut(Image& image, const detail::Region& region, int k, int number, Run& run) const {
  const Dims shape = image.spatial_shape();
  Value::Dict details = detail::crop_to(image, region);
  if (pad_values_) {
    const auto [before, after] = detail::overhang_of(region, shape);
    image.pad(run, before, after, Boundary::kConstant, (*pad_values_)[k]);
    // A later turn may reach outside even if this patch does not.
    if (image.merge) image.merge->pad(Boundary::kConstant, (*pad_values_)[k]);
  }
  if (!image.meta.keeps_history()) return;
  record(image, is_guided() ? "SpatialCrop" : "RandSpatialCrop", shape,
         [&] { return std::move(details); });
  record_random(image, array_name_, true);
  Value::set(image.meta.notes, "patch_index", number);
  Dims centre;
  for (int axis = 0; axis < shape.size(); ++axis)
    centre.push_back(region.start[axis] + ((region.end[axis] - region.start[axis]) / 2));
  if (is_guided()) Value::set(image.meta.notes, "crop_center", centre);
}

}  // namespace voxaug
