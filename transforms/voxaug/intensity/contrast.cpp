#include "voxaug/intensity/contrast.h"

#include <cmath>

#include "voxaug/intensity/fixed_mean.h"
#include "voxaug/plan/parts.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using enum Plan::Op;
using enum Statistic;

/// More than one gamma makes it channel by channel.
void apply_gamma(Plan& plan, std::span<const Term> gammas, bool inverted, bool keeps_moments,
                 Run& run) {
  const DType dtype = detail::with_fractions(plan.dtype());
  const Statistics::Scope scope{.channel_wise = gammas.size() > 1};
  const Statistics before = Statistics::of(plan, run, scope);
  const double sign = inverted ? -1 : 1;
  const Statistics::Terms start = before(inverted ? kHighest : kLowest);
  plan.apply(run, kSubtract, start);
  plan.apply(run, kDivide, before(kRange, sign, sign * 1e-7));
  plan.apply(run, kPower, gammas);
  plan.apply(run, kMultiply, before(kRange, sign));
  plan.apply(run, kAdd, start);
  if (keeps_moments) {
    const Statistics after = Statistics::of(plan, run, scope);
    plan.apply(run, kSubtract, after(kMean));
    plan.apply(run, kDivide, after(kSampleStd, 1, 1e-8));
    plan.apply(run, kMultiply, before(kSampleStd));
    plan.apply(run, kAdd, before(kMean));
  }
  plan.cast(run, dtype);
}

}  // namespace

AdjustContrast::AdjustContrast(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  require_argument(options_.gamma >= 0 && std::isfinite(options_.gamma),
                   "gamma must be finite and not negative, got ", options_.gamma);
}

void AdjustContrast::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    apply_gamma(image.plan, std::array{Term(options_.gamma)}, options_.invert_image,
                options_.retain_stats, run);
  });
}

RandAdjustContrast::RandAdjustContrast(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      gammas_(
          pair("gamma", options_.gamma.is_single() ? Each{0.5, options_.gamma[0]} : options_.gamma)
              .sorted()) {
  require_argument(options_.gamma.is_single() ? options_.gamma[0] > 0.5 : gammas_.first() >= 0,
                   "gamma needs one number above 0.5, or two that are not negative, got ",
                   detail::encode(options_.gamma));
  require_argument(!options_.balanced || (gammas_.first() <= 1 && gammas_.last() >= 1),
                   "balanced=True needs gammas on both sides of 1, got ",
                   detail::encode(options_.gamma));
}

RandomIntensity::Change RandAdjustContrast::draw(Random& random, const Dims& shape,
                                                 Run& run) const {
  std::vector<double> drawn(options_.channel_wise ? shape[0] : 1);
  for (double& gamma : drawn)
    gamma = options_.balanced ? gammas_.draw_balanced(random, 1) : gammas_.draw(random);
  run.note_draw("gamma", drawn);
  return [this, &run, gammas = std::vector<Term>(drawn.begin(), drawn.end())](Plan& plan) {
    if (options_.channel_wise) detail::require_channels(plan, gammas.size());
    apply_gamma(plan, gammas, options_.invert_image, options_.retain_stats, run);
  };
}

RandScaleContrast::RandScaleContrast(const Options& options)
    : RandomOperand(kName, options, "factors", options.factors),
      preserves_range_(options.preserve_range),
      channel_prob_(options.channel_prob) {
  if (channel_prob_) make_channel_wise();
  checked_probability(channel_prob_.value_or(0), "channel_prob");
  if (options.balanced) balance_around_zero();
}

void RandScaleContrast::scale(Plan& plan, std::span<const Term> gains, Run& run) const {
  detail::scale_by(plan, gains,
                   {.preserves_range = preserves_range_, .channel_wise = is_channel_wise()}, run);
}

void RandScaleContrast::apply(Sample& sample, Run& run) const {
  std::vector<double> factors = draw(sample);
  for (double& factor : factors) {
    if (channel_prob_ && draws()->inner().real() >= channel_prob_) factor = 0;
  }
  if (!factors.empty()) run.note_draw("factor", factors);
  for_each_image(sample, run, [&](Image& image, int) {
    if (factors.empty()) return;
    const DType dtype = detail::with_fractions(image.plan.dtype());
    const std::vector<Term> gains = terms_for(image, factors, 1, 1);
    const auto scale_channel = [&](Plan& channel, int c) {
      if (factors[c] != 0) scale(channel, {&gains[c], 1}, run);
    };
    channel_prob_ ? for_each_channel(image.plan, run, scale_channel)
                  : scale(image.plan, gains, run);
    image.plan.cast(run, dtype);
  });
}

}  // namespace voxaug
