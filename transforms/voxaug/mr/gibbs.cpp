#include "voxaug/mr/gibbs.h"

#include <algorithm>
#include <numbers>

#include "voxaug/mr/fourier.h"

namespace voxaug {
namespace {

void ring(Plan& plan, double alpha, Run& run) {
  const bool is_double = plan.dtype() == DType::kFloat64;
  detail::spatial_rank(plan);
  const auto longest = static_cast<double>(std::ranges::max(plan.shape().without(0)));
  detail::keep_low_frequencies(plan, (1 - alpha) * longest * std::numbers::sqrt2 / 2, run);
  if (is_double) plan.cast(run, DType::kFloat64);
}

}  // namespace

GibbsNoise::GibbsNoise(const Options& options)
    : KeyedTransform(kName, options),
      alpha_(
          checked_probability(options.alpha.value_or(is_dictionary_form() ? 0.5 : 0.1), "alpha")) {}

void GibbsNoise::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) { ring(image.plan, alpha_, run); });
}

RandGibbsNoise::RandGibbsNoise(const Options& options)
    : RandomIntensity(kName, options),
      alphas_(
          pair("alpha", options.alpha.is_single() ? Each{0.0, options.alpha[0]} : options.alpha)) {
  require_argument(alphas_.first() >= 0 && alphas_.first() <= alphas_.last() && alphas_.last() <= 1,
                   "alpha needs rising ends from 0 to 1, got ", detail::encode(options.alpha));
}

RandomIntensity::Change RandGibbsNoise::draw(Random& random, const Dims& /*shape*/,
                                             Run& run) const {
  const double alpha = alphas_.draw(random);
  run.note_draw("alpha", alpha);
  return [alpha, &run](Plan& plan) { ring(plan, alpha, run); };
}

}  // namespace voxaug
