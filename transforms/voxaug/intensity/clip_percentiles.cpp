#include "voxaug/intensity/clip_percentiles.h"

#include <cmath>

#include "voxaug/plan/formula.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

/// With a voxel for each channel, or one for all, as a formula takes it.
Plan as_array(const Statistics::Terms& terms, const Plan& image, Run& run) {
  Dims shape = Dims::filled(image.rank(), 1);
  if (!shape.empty()) shape[0] = std::ssize(terms);
  Plan array = Plan::filled(run, image.device(), shape, image.dtype());
  array.apply(run, Plan::Op::kAdd, terms);
  return array;
}

/// How far a value lies beyond a bound, with a rounded corner.
Formula soft_excess(const Formula& beyond, double sharpness) {
  return maximum(beyond, 0) + (log1p(exp(-sharpness * abs(beyond))) / sharpness);
}

}  // namespace

ClipIntensityPercentiles::ClipIntensityPercentiles(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  const double lower = options_.lower.value_or(0);
  const double upper = options_.upper.value_or(100);
  require_argument(options_.lower || options_.upper, "lower and upper cannot both be None");
  require_argument(lower >= 0 && lower <= upper && upper <= 100,
                   "expected 0 <= lower <= upper <= 100, got ", lower, " and ", upper);
  const double sharpness = options_.sharpness_factor.value_or(1);
  require_argument(sharpness > 0 && std::isfinite(sharpness),
                   "sharpness_factor must be above 0, got ", sharpness);
}

void ClipIntensityPercentiles::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    Plan& plan = image.plan;
    const DType dtype = plan.dtype();
    const Statistics window = Statistics::percentiles(
        plan, run, options_.channel_wise, options_.lower.value_or(0), options_.upper.value_or(100));
    if (const auto sharpness = options_.sharpness_factor) {
      if (options_.dtype && is_floating(*options_.dtype)) plan.cast(run, *options_.dtype);
      Plan low = as_array(window(Statistic::kLowest), plan, run);
      Plan high = as_array(window(Statistic::kHighest), plan, run);
      const Formula x = Formula::image();
      Formula clipped = x;
      if (options_.lower) clipped = clipped + soft_excess(Formula::name("low") - x, *sharpness);
      if (options_.upper) clipped = clipped - soft_excess(x - Formula::name("high"), *sharpness);
      plan.apply(run, clipped, {{"low", &low}, {"high", &high}});
    } else {
      plan.apply(run, Plan::Op::kAtLeast, window(Statistic::kLowest));
      plan.apply(run, Plan::Op::kAtMost, window(Statistic::kHighest));
    }
    plan.cast(run, dtype);
    if (!options_.return_clipping_values) return;
    const Tensor figures = run.read(window.copy(run).tensor);
    Value::List bounds;
    for (std::int64_t row = 0; row < figures.shape()[0]; ++row)
      bounds.emplace_back(Value::List{figures.at<double>({row, 0}), figures.at<double>({row, 1})});
    Value::set(image.meta.notes, "clipping_values", std::move(bounds));
  });
}

}  // namespace voxaug
