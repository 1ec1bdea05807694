#include "voxaug/intensity/std_shift.h"

#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

void shift_by_std(Plan& plan, double factor, const auto& options, Run& run) {
  const DType dtype = options.dtype.value_or(plan.dtype());
  if (is_floating(dtype)) plan.cast(run, dtype);
  const Statistics values = Statistics::of(
      plan, run, {.channel_wise = options.channel_wise, .skips_zeros = options.nonzero});
  plan.apply(run, options.nonzero ? Plan::Op::kAddToNonZero : Plan::Op::kAdd,
             values(Statistic::kStd, factor));
  plan.cast(run, dtype);
}

}  // namespace

void StdShiftIntensity::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    shift_by_std(image.plan, options_.factor, options_, run);
  });
}

RandStdShiftIntensity::RandStdShiftIntensity(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      factors_(Interval(name() + ": factors", options_.factors).sorted()) {}

RandomIntensity::Change RandStdShiftIntensity::draw(Random& random, const Dims& /*shape*/,
                                                    Run& run) const {
  const double factor = factors_.draw(random);
  run.note_draw("factor", factor);
  return [this, factor, &run](Plan& plan) { shift_by_std(plan, factor, options_, run); };
}

void RandStdShiftIntensity::apply(Sample& sample, Run& run) const {
  RandomIntensity::apply(sample, run);
  // MONAI's array form casts even if it does not fire.
  if (!is_dictionary_form() && options_.dtype)
    sample.image(kArrayKey).plan.cast(run, *options_.dtype);
}

}  // namespace voxaug
