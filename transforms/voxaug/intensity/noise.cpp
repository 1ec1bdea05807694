#include "voxaug/intensity/noise.h"

#include <cmath>

#include "voxaug/plan/fields.h"
#include "voxaug/plan/parts.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

using enum Plan::Op;

void check_distribution(const std::string& transform, const Each<double>& means,
                        const Each<double>& stds) {
  for (const double mean : means)
    detail::require(std::isfinite(mean), transform, ": mean must be finite, got ", mean);
  for (const double std : stds)
    detail::require(std >= 0 && std::isfinite(std), transform,
                    ": std must be finite and not negative, got ", std);
}

}  // namespace

RandGaussianNoise::RandGaussianNoise(Options options)
    : RandomIntensity(kName, options), options_(std::move(options)) {
  check_distribution(name(), options_.mean, options_.std);
}

RandomIntensity::Change RandGaussianNoise::draw(Random& random, const Dims& shape, Run& run) const {
  const double std = options_.sample_std ? random.uniform(0, options_.std) : options_.std;
  run.note_draw("std", std);
  return [this, &run, std,
          noise = RandomField(RandomField::Kind::kNormal, shape, random)](Plan& plan) {
    const DType dtype = options_.dtype.value_or(plan.dtype());
    if (is_floating(dtype)) plan.cast(run, dtype);
    plan.apply(run, kAdd, (std * noise.term_for(plan, run)) + options_.mean);
    plan.cast(run, dtype);
  };
}

RandRicianNoise::RandRicianNoise(Options options)
    : RandomIntensity(kName, options), options_(std::move(options)) {
  check_distribution(name(), options_.mean, options_.std);
  require_argument(options_.channel_wise || (options_.mean.is_single() && options_.std.is_single()),
                   "a mean or std for each channel needs channel_wise=True");
}

void RandRicianNoise::add_noise(Plan& plan, int channel, Random& random, Run& run) const {
  const double mean = options_.mean[channel];
  const double std =
      options_.sample_std ? random.uniform(0, options_.std[channel]) : options_.std[channel];
  run.note_draw("std", std);
  const Statistics values = options_.relative ? Statistics::of(plan, run, {}) : Statistics();
  for (const Plan::Op op : {kAdd, kHypot}) {
    const RandomField noise(RandomField::Kind::kNormal, plan.shape(), random);
    if (options_.relative) {
      Plan scaled = noise.as_plan(plan.device(), run, std);
      scaled.apply(run, kMultiply, values(Statistic::kSampleStd));
      plan.apply(run, op, scaled.as_term(run) + mean);
    } else {
      plan.apply(run, op, (std * noise.term_for(plan, run)) + mean);
    }
  }
}

RandomIntensity::Change RandRicianNoise::draw(Random& random, const Dims& shape, Run& run) const {
  options_.mean.require_one_each("mean", static_cast<int>(shape[0]), "channels");
  options_.std.require_one_each("std", static_cast<int>(shape[0]), "channels");
  return [&](Plan& plan) {
    const auto step = [&](Plan& part, int channel) { add_noise(part, channel, random, run); };
    options_.channel_wise ? for_each_channel(plan, run, step) : step(plan, 0);
  };
}

void RandRicianNoise::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  // Each key has its own draw.
  for_each_image(sample, run, [&](Image& image, int) {
    if (!fired && is_dictionary_form()) return;
    const DType dtype = options_.dtype.value_or(image.plan.dtype());
    if (is_floating(dtype)) image.plan.cast(run, dtype);
    if (fired) draw(draws()->parameters(), {image.channels()}, run)(image.plan);
    image.plan.cast(run, dtype);
  });
}

}  // namespace voxaug
