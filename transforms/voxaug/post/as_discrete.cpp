#include "voxaug/post/as_discrete.h"

#include <algorithm>
#include <cmath>

#include "voxaug/pipeline/value_checks.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/primitives/scores.h"

namespace voxaug {
namespace {

void require_classes(Plan& plan, int classes, Run& run) {
  if (plan.shape().product() == 0) return;
  plan.flush(run);
  Plan values = plan;
  const auto [figures, ready] = Statistics::of(values, run, {}).copy(run);
  const Tensor summary = Plan(figures, ready).read(run);
  const double lowest = summary.at<double>({0, static_cast<int>(Statistic::kLowest)});
  const double highest = summary.at<double>({0, static_cast<int>(Statistic::kHighest)});
  detail::require(lowest > -1 && highest < classes, "to_onehot=", classes,
                  " takes classes from 0 to ", classes - 1, ", got values from ", lowest, " to ",
                  highest);
}

}  // namespace

AsDiscrete::AsDiscrete(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_one_per_key("argmax", options_.argmax);
  require_one_per_key("to_onehot", options_.to_onehot);
  require_one_per_key("threshold", options_.threshold);
  require_one_per_key("rounding", options_.rounding);
  for (const auto& threshold : options_.threshold)
    require_argument(!std::isnan(threshold.value_or(0)), "threshold must be a number, got nan");
}

void AsDiscrete::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int k) {
    const auto step = [&](Plan& plan) { discretise(plan, k, run); };
    const bool has_channels_first = options_.dim == 0 && options_.keepdim;
    if (has_channels_first && (options_.argmax[k] || image.plan.is_deferred())) {
      detail::by_slabs(image.plan, options_.argmax[k], run, step);
    } else {
      step(image.plan);
    }
  });
}

void AsDiscrete::discretise(Plan& plan, int k, Run& run) const {
  const std::optional<double> threshold = options_.threshold[k];
  const detail::ValueChecks checks(*this, keys()[k], run);
  std::optional<std::int64_t> channels;
  if (options_.argmax[k]) {
    const int axis = detail::axis_of(plan.shape(), options_.dim);
    channels = plan.shape()[axis];
    detail::decide(plan, axis, {}, run);
    if (!options_.keepdim) plan.remove_axis(run, axis);
  }
  if (const std::optional<int> classes = options_.to_onehot[k]) {
    const bool shows_faults = !plan.device().is_host() && is_floating(options_.dtype) && !threshold;
    const bool may_have_fractions = !channels && is_floating(plan.dtype());
    const bool may_stray = !channels || *channels > *classes;
    if (may_stray && shows_faults) {
      if (plan.dtype() != DType::kFloat64) plan.cast(run, DType::kFloat32);
      checks.expect_range(plan, 0, std::max(*classes, 1),
                          detail::concat("becomes NaN in every channel: to_onehot=", *classes,
                                         " takes classes from 0 to ", *classes - 1));
    } else if (may_stray) {
      require_classes(plan, *classes, run);
    }
    if (may_have_fractions) {
      checks.expect_whole(plan, detail::concat("is no class, and to_onehot drops its fraction; ",
                                               detail::kFractionAdvice));
    }
    detail::one_hot(plan, options_.dim, *classes, run);
  }
  if (threshold) {
    if (!is_floating(plan.dtype()))
      plan.cast(run, detail::fits_float(plan.dtype()) ? DType::kFloat32 : DType::kFloat64);
    plan.apply(run, Plan::Op::kReaches, detail::as_fill(*threshold, plan.dtype()));
  }
  if (options_.rounding[k] && is_floating(plan.dtype())) plan.apply(run, Plan::Op::kRound);
  const bool surely_fits =
      options_.to_onehot[k] || threshold ||
      (channels && static_cast<double>(*channels - 1) <= range_of(options_.dtype).second);
  if (surely_fits) {
    plan.cast(run, options_.dtype);
    return;
  }
  if (!channels && !options_.rounding[k]) checks.expect_whole_for(plan, options_.dtype);
  checks.cast(plan, options_.dtype);
}

}  // namespace voxaug
