#include "voxaug/intensity/histogram_shift.h"

#include "voxaug/plan/statistics.h"

namespace voxaug {

RandHistogramShift::RandHistogramShift(const Options& options) : RandomIntensity(kName, options) {
  constexpr int kMostPoints = 1 << 20;
  const Each<int>& points = options.num_control_points;
  if (points.is_single() || points.size() == 2)
    std::tie(fewest_points_, most_points_) = std::minmax<int>({points[0], points[1]});
  require_argument(fewest_points_ >= 3 && most_points_ <= kMostPoints,
                   "num_control_points needs a number or two from 3 to ", kMostPoints, ", got ",
                   detail::encode(points));
}

RandomIntensity::Change RandHistogramShift::draw(Random& random, const Dims& /*shape*/,
                                                 Run& run) const {
  const std::int64_t count = random.between(fewest_points_, most_points_);
  std::vector<float> heights{0};
  double height = 0;
  for (std::int64_t i = 1; i + 1 < count; ++i) {
    height = random.uniform(height, static_cast<double>(i + 1) / static_cast<double>(count - 1));
    heights.push_back(static_cast<float>(height));
  }
  heights.push_back(1);
  run.note_draw("control_points", heights);
  return [&run, heights](Plan& plan) {
    using enum Plan::Op;
    const DType dtype = plan.dtype();
    const Statistics values = Statistics::of(plan, run, {});
    plan.apply(run, kSubtract, values(Statistic::kLowest));
    plan.apply(run, kDivide, values.if_varying(Statistic::kRange));
    plan.apply(run, kCurve,
               Term::in_memory(Term::Kind::kNumber, run.upload(plan.device(), heights), 0) +
                   static_cast<double>(heights.size()));
    plan.apply(run, kMultiply, values(Statistic::kRange));
    plan.apply(run, kAdd, values(Statistic::kLowest));
    plan.cast(run, dtype);
  };
}

}  // namespace voxaug
