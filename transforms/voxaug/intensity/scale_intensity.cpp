#include "voxaug/intensity/scale_intensity.h"

#include <cmath>

#include "voxaug/plan/statistics.h"

namespace voxaug {

using enum Plan::Op;

ScaleIntensity::ScaleIntensity(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  for (const auto& number : {options_.minv, options_.maxv, options_.factor})
    require_argument(std::isfinite(number.value_or(0)),
                     "minv, maxv and factor must be finite, got ", detail::encode(number));
}

void ScaleIntensity::stretch(Plan& plan, Run& run) const {
  const auto& minv = options_.minv;
  const auto& maxv = options_.maxv;
  const Statistics values = Statistics::of(plan, run, {.channel_wise = options_.channel_wise});
  plan.apply(run, kSubtract, values.if_varying(Statistic::kLowest));
  plan.apply(run, kDivide, values.if_varying(Statistic::kRange));
  if (minv && maxv) {
    plan.apply(run, kMultiply, values.if_varying(*maxv - *minv));
    plan.apply(run, kAdd, values.if_varying(*minv));
  }
  if (minv) plan.apply(run, kMultiply, values.if_constant(*minv));
}

void ScaleIntensity::apply(Sample& sample, Run& run) const {
  const bool stretches = options_.minv || options_.maxv;
  if (stretches && options_.factor) warn(run, "factor counts only where minv and maxv are None");
  for_each_image(sample, run, [&](Image& image, int) {
    const DType dtype = options_.dtype.value_or(image.plan.dtype());
    if (stretches) {
      if (is_floating(dtype)) image.plan.cast(run, dtype);
      stretch(image.plan, run);
    } else if (options_.factor) {
      image.plan.apply(run, kMultiply, 1 + *options_.factor);
    }
    image.plan.cast(run, dtype);
  });
}

void RandScaleIntensity::apply(Sample& sample, Run& run) const {
  const std::vector<double> factors = draw(sample);
  if (!factors.empty()) run.note_draw("factor", factors);
  for_each_image(sample, run, [&](Image& image, int) {
    const DType dtype = dtype_.value_or(image.plan.dtype());
    if (!factors.empty()) image.plan.apply(run, kMultiply, terms_for(image, factors, 1, 1));
    if (!factors.empty() || !is_dictionary_form()) image.plan.cast(run, dtype);
  });
}

}  // namespace voxaug
