#include "voxaug/intensity/local_intensity.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "voxaug/plan/formula.h"

namespace voxaug {
namespace {

/// The integral of a Gaussian over each of `size` voxels, relative to the largest.
std::vector<double> gaussian_profile(std::int64_t size, double centre, double sigma) {
  const double width = std::numbers::sqrt2 * sigma;
  std::vector<double> profile(size);
  for (std::int64_t i = 0; i < size; ++i) {
    const double distance = std::abs(static_cast<double>(i) - centre);
    profile[i] = std::erfc((distance - 0.5) / width) - std::erfc((distance + 0.5) / width);
  }
  const double largest = std::ranges::max(profile);
  for (double& value : profile) value = largest > 0 ? value / largest : 0;
  return profile;
}

}  // namespace

void LocalIntensity::check_sigmas() const {
  for (const Each<double>& sigmas : {min_sigma_, max_sigma_}) {
    require_argument(
        std::ranges::all_of(sigmas, [](double s) { return s > 0 && std::isfinite(s); }),
        "a sigma must be finite and above 0, got ", detail::encode(sigmas));
  }
}

LocalIntensity::Window LocalIntensity::draw_window(Random& random, const Dims& shape,
                                                   Run& run) const {
  min_sigma_.require_one_each("min_sigma", shape.size(), "spatial axes");
  max_sigma_.require_one_each("max_sigma", shape.size(), "spatial axes");
  detail::SeparableMap map{.blends = true};
  double lowest = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto length = static_cast<double>(shape[axis]);
    const double centre = centres_.draw(random);
    const double sigma =
        length * std::exp(random.uniform(std::log(min_sigma_[axis]), std::log(max_sigma_[axis])));
    run.note_draw("center", centre);
    run.note_draw("sigma", sigma);
    map.axes.push_back({.index = std::vector<int>(shape[axis]),
                        .weight = gaussian_profile(shape[axis], centre * length, sigma)});
    lowest *= std::ranges::min(map.axes.back().weight);
  }
  return [&run, map, lowest](Device device) {
    // One voxel, resampled with the profiles as weights, gives their product.
    const Dims voxel = Dims::filled(static_cast<int>(map.axes.size()) + 1, 1);
    Plan window(Tensor::wrap(run.upload(device, std::array{1.0F}), voxel, device));
    window.resample(run, map);
    window.apply(run, Plan::Op::kSubtract, lowest);
    if (lowest < 1) window.apply(run, Plan::Op::kDivide, 1 - lowest);
    return window;
  };
}

RandomIntensity::Change RandBrightnessGradient::draw_channel(Random& random, const Dims& shape,
                                                             Run& run) const {
  const Window window = draw_window(random, shape, run);
  const double sign = random.real() < 0.5 ? -1 : 1;
  const double strength = sign * strengths_.draw(random);
  run.note_draw("strength", strength);
  return [=, &run](Plan& plan) {
    plan.apply(run, Plan::Op::kAdd, strength * window(plan.device()).as_term(run));
  };
}

RandLocalGamma::RandLocalGamma(const Options& options)
    : LocalIntensity(kName, options),
      gammas_{pair("low_gamma", options.low_gamma), pair("high_gamma", options.high_gamma)} {
  for (const Interval& range : gammas_)
    require_argument(range.lowest() > 0, "a gamma must be above 0, got ", range.lowest());
}

RandomIntensity::Change RandLocalGamma::draw_channel(Random& random, const Dims& shape,
                                                     Run& run) const {
  const Window window = draw_window(random, shape, run);
  const double gamma = gammas_.at(random.below(2)).draw(random);
  run.note_draw("gamma", gamma);
  return [=, &run](Plan& plan) {
    static const Formula kBlend(
        "width = maximum(ptp(x), 1e-8); unit = (x - min(x)) / width;"
        "x + weight * width * (unit ** gamma - unit)");
    Plan weight = window(plan.device());
    plan.apply(run, kBlend, {{"weight", &weight}, {"gamma", gamma}});
  };
}

}  // namespace voxaug
