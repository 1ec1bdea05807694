#include "voxaug/intensity/gaussian_shift.h"

#include <cmath>

namespace voxaug {

RandGaussianShift::RandGaussianShift(const Options& options)
    : RandomByChannel(kName, options), mean_(options.mean), std_(options.std) {
  require_argument(std::isfinite(mean_) && std::isfinite(std_) && std_ >= 0,
                   "mean and std must be finite, and std not negative, got ", mean_, " and ", std_);
}

RandomIntensity::Change RandGaussianShift::draw_channel(Random& random, const Dims& /*shape*/,
                                                        Run& run) const {
  const double offset = mean_ + (std_ * random.normal());
  run.note_draw("offset", offset);
  return [&run, offset](Plan& plan) { plan.apply(run, Plan::Op::kAdd, offset); };
}

}  // namespace voxaug
