#include "voxaug/intensity/scale_percentiles.h"

#include <cmath>

#include "voxaug/plan/statistics.h"

namespace voxaug {

ScaleIntensityRangePercentiles::ScaleIntensityRangePercentiles(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  auto& b_min = options_.b_min;
  auto& b_max = options_.b_max;
  for (const double percentile : {options_.lower, options_.upper})
    require_argument(percentile >= 0 && percentile <= 100, "lower and upper must be 0 to 100, got ",
                     percentile);
  for (const double bound : {b_min.value_or(0), b_max.value_or(0)})
    require_argument(std::isfinite(bound), "b_min and b_max must be finite, got ", bound);
  require_argument(!options_.clip || b_min || b_max, "clip=True needs b_min or b_max");
  require_argument(!options_.relative || (b_min && b_max), "relative=True needs b_min and b_max");
  if (options_.relative && b_min && b_max) {
    const double width = *b_max - *b_min;
    b_max = (width * (options_.upper / 100)) + *b_min;
    b_min = (width * (options_.lower / 100)) + *b_min;
  }
}

void ScaleIntensityRangePercentiles::apply(Sample& sample, Run& run) const {
  using enum Plan::Op;
  const auto& b_min = options_.b_min;
  const auto& b_max = options_.b_max;
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const DType dtype = options_.dtype.value_or(plan.dtype());
    const Statistics window =
        Statistics::percentiles(plan, run, options_.channel_wise, options_.lower, options_.upper);
    // A window of no width only shifts.
    plan.apply(run, kSubtract, window(Statistic::kLowest));
    plan.apply(run, kDivide, window.if_varying(Statistic::kRange));
    if (b_min && b_max) plan.apply(run, kMultiply, window.if_varying(*b_max - *b_min));
    if (b_min)
      b_max ? plan.apply(run, kAdd, *b_min) : plan.apply(run, kAdd, window.if_constant(*b_min));
    const bool falls = b_min && b_max && *b_min > *b_max;
    if (options_.clip && b_min)
      plan.apply(run, falls ? kAtMost : kAtLeast, window.if_varying(*b_min));
    if (options_.clip && b_max)
      plan.apply(run, falls ? kAtLeast : kAtMost, window.if_varying(*b_max));
    plan.cast(run, dtype);
  });
}

}  // namespace voxaug
