#include "voxaug/crop/oversampled_crop.h"

#include <cmath>

#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

int count_classes(Plan label, Run& run) {
  const auto [figures, ready] = Statistics::of(label, run, {}).copy(run);
  const double highest =
      Plan(figures, ready).read(run).at<double>({0, static_cast<int>(Statistic::kHighest)});
  detail::require(highest < INT32_MAX, "the label holds the class ", highest);
  return static_cast<int>(std::max(highest, 0.0)) + 1;
}

}  // namespace

RandCropOversampled::RandCropOversampled(const Options& options)
    : LabelCrop(kName, options, {.misfit = Misfit::kPadded, .index_keys = {options.indices_key}}),
      foreground_share_(options.foreground_share) {
  require_argument(foreground_share_ >= 0 && foreground_share_ <= 1,
                   "foreground_share must be 0 to 1, got ", foreground_share_);
  pad_with(options.pad_value);
}

bool RandCropOversampled::wants_foreground(const Run::Place& place) const {
  if (place.batch_size == 0) return draws()->fires(foreground_share_);
  return place.index >=
         std::llrint(static_cast<double>(place.batch_size) * (1 - foreground_share_));
}

std::vector<detail::Region> RandCropOversampled::draw_patches(Guide& guide, Run& run) const {
  Random& random = draws()->own();
  std::vector<detail::Candidates> classes;
  if (wants_foreground(run.seat())) {
    const bool counts = guide.indices.empty() && guide.required_label().channels() == 1;
    auto all =
        guide.classes({.checks = label_checks(run),
                       .num_classes = counts ? std::optional(count_classes(guide.label->plan, run))
                                             : std::nullopt},
                      run);
    all.present.erase(0);
    for (auto& [number, voxels] : all.present) classes.push_back(std::move(voxels));
  }
  const bool centred = !classes.empty();
  Dims start = centred ? classes[random.below(std::ssize(classes))].draw(random, run)
                       : detail::place_anywhere(guide.size, guide.grid.shape, random).start;
  for (int axis = 0; axis < start.size(); ++axis)
    start[axis] -=
        (centred ? guide.size[axis]
                 : std::max<std::int64_t>(guide.size[axis] - guide.grid.shape[axis], 0)) /
        2;
  return {detail::Region::of(start, guide.size)};
}

}  // namespace voxaug
