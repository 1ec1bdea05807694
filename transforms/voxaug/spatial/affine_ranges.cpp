#include "voxaug/spatial/affine_ranges.h"

namespace voxaug::detail {

std::vector<Interval> AffineRanges::intervals(const std::string& argument, const Ranges& ranges) {
  std::vector<Interval> given;
  for (const auto& range : ranges) {
    if (range) given.emplace_back(argument, *range);
  }
  return given;
}

AffineParameters AffineRanges::draw(Random& random, bool one_scale) const {
  const auto draw_all = [&](const auto& ranges, double base = 0, bool together = false) {
    std::vector<double> values;
    values.reserve(ranges.size());
    double place = 0;
    for (const Interval& range : ranges) {
      if (values.empty() || !together) place = random.real();
      values.push_back(range.at(place) + base);
    }
    return values;
  };
  return {.rotate = draw_all(rotate_),
          .shear = draw_all(shear_),
          .translate = draw_all(translate_),
          .scale = draw_all(scale_, 1, one_scale)};
}

void note_parameters(const AffineParameters& drawn, int rank, Run& run) {
  if (run.last_draws != nullptr) run.last_draws->note("rank", rank);
  if (!drawn.rotate.empty()) run.note_draw("rotate", drawn.rotate);
  if (!drawn.shear.empty()) run.note_draw("shear", drawn.shear);
  if (!drawn.translate.empty()) run.note_draw("translate", drawn.translate);
  run.note_draw("scale", drawn.scale);
}

}  // namespace voxaug::detail
