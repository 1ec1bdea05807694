#include "voxaug/intensity/fixed_mean.h"

#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

void scale_as(const auto& options, Plan& plan, std::span<const Term> gains, Run& run) {
  const DType dtype = options.dtype.value_or(plan.dtype());
  detail::scale_by(plan, gains, {options.fixed_mean, options.preserve_range, options.channel_wise},
                   run);
  plan.cast(run, dtype);
}

}  // namespace

void detail::scale_by(Plan& plan, std::span<const Term> gains, const Scaling& scaling, Run& run) {
  using enum Plan::Op;
  Statistics values;
  if (scaling.about_mean || scaling.preserves_range)
    values = Statistics::of(plan, run, {.channel_wise = scaling.channel_wise});
  if (scaling.about_mean) plan.apply(run, kSubtract, values(Statistic::kMean));
  plan.apply(run, kMultiply, gains);
  if (scaling.about_mean) plan.apply(run, kAdd, values(Statistic::kMean));
  if (!scaling.preserves_range) return;
  plan.apply(run, kAtLeast, values(Statistic::kLowest));
  plan.apply(run, kAtMost, values(Statistic::kHighest));
}

void ScaleIntensityFixedMean::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    scale_as(options_, image.plan, std::array{Term(1 + options_.factor)}, run);
  });
}

void RandScaleIntensityFixedMean::apply(Sample& sample, Run& run) const {
  const std::vector<double> factors = draw(sample);
  if (!factors.empty()) run.note_draw("factor", factors);
  for_each_image(sample, run, [&](Image& image, int) {
    if (!factors.empty()) scale_as(options_, image.plan, terms_for(image, factors, 1, 1), run);
    // MONAI's array form casts even if it does not fire.
    if (!is_dictionary_form() && options_.dtype) image.plan.cast(run, *options_.dtype);
  });
}

}  // namespace voxaug
