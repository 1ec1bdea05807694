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
  const detail::ByClass<Candidates> classes =
      guide.classes({.checks = options_.warn ? std::optional(label_checks(run)) : std::nullopt,
                     .num_classes = options_.num_classes,
                     .image_threshold = options_.image_threshold,
                     .max_samples = options_.max_samples_per_class},
                    run);
  std::vector<double> ratios =
      options_.ratios ? options_.ratios->values() : std::vector<double>(classes.count, 1);
  detail::require(std::ssize(ratios) == classes.count, "there are ", ratios.size(), " ratios for ",
                  classes.count, " classes");
  constexpr std::int64_t kMostNamed = 256;
  Value::List absent;
  std::int64_t unnamed = 0;
  for (std::int64_t number = 0; number < classes.count; ++number) {
    if (classes.present.contains(number) || std::exchange(ratios[number], 0) == 0) continue;
    if (std::ssize(absent) < kMostNamed) {
      absent.emplace_back(number);
    } else {
      ++unnamed;
    }
  }
  detail::require(
      std::ranges::any_of(ratios, [](double ratio) { return ratio > 0; }),
      "there is no voxel to centre a patch on: no class with a ratio above zero is present");
  if (options_.warn && !absent.empty()) {
    warn(run, detail::concat(guide.place(), " lacks the classes ", Value(absent),
                             unnamed > 0 ? detail::concat(" and ", unnamed, " more") : "",
                             ", so no patch is centred on them"));
  }

  Random& random = draws()->own();
  std::vector<int> chosen(num_samples());
  for (int& number : chosen) number = random.choose(ratios);
  std::vector<detail::Region> patches(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i)
    patches[i] = guide.patch_at(classes.present.at(chosen[i]).draw(random, run));
  return patches;
}

}  // namespace voxaug
