#include "voxaug/crop/class_crop.h"

#include <algorithm>
#include <cmath>

namespace voxaug {

using detail::Candidates;

RandCropByLabelClasses::RandCropByLabelClasses(Options options)
    : LabelCrop(kName, options,
                {.num_samples = options.num_samples,
                 .misfit = options.allow_smaller ? Misfit::kSmaller : Misfit::kError,
                 .image_key = options.image_key,
                 .index_keys = {options.indices_key}}),
      options_(std::move(options)) {
  for (const double ratio : options_.ratios.value_or(Each<double>{})) {
    require_argument(ratio >= 0 && std::isfinite(ratio),
                     "ratios must be finite and not negative, got ", ratio);
  }
}

std::vector<detail::Region> RandCropByLabelClasses::draw_patches(Guide& guide, Run& run) const {
  const std::vector<Candidates> classes =
      guide.classes({.checks = options_.warn ? std::optional(label_checks(run)) : std::nullopt,
                     .num_classes = options_.num_classes,
                     .image_threshold = options_.image_threshold,
                     .max_samples = options_.max_samples_per_class},
                    run);
  std::vector<double> ratios =
      options_.ratios ? options_.ratios->values() : std::vector<double>(classes.size(), 1);
  detail::require(ratios.size() == classes.size(), "there are ", ratios.size(), " ratios for ",
                  classes.size(), " classes");
  Value::List absent;
  for (std::size_t number = 0; number < classes.size(); ++number) {
    if (classes[number].size() == 0 && std::exchange(ratios[number], 0) > 0)
      absent.emplace_back(number);
  }
  detail::require(
      std::ranges::any_of(ratios, [](double ratio) { return ratio > 0; }),
      "there is no voxel to centre a patch on: no class with a ratio above zero is present");
  if (options_.warn && !absent.empty()) {
    warn(run, detail::concat(guide.place(), " lacks the classes ", Value(absent),
                             ", so no patch is centred on them"));
  }

  Random& random = draws()->own();
  std::vector<int> chosen(num_samples());
  for (int& number : chosen) number = random.choose(ratios);
  std::vector<detail::Region> patches(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i)
    patches[i] = guide.patch_at(classes[chosen[i]].draw(random, run));
  return patches;
}

}  // namespace voxaug
