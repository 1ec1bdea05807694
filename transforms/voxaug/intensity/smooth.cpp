#include "voxaug/intensity/smooth.h"

#include "voxaug/plan/formula.h"
#include "voxaug/plan/parts.h"

namespace voxaug {
namespace {

using Sigmas = std::array<double, 3>;

std::vector<double> listed(const Sigmas& sigmas) { return {sigmas.begin(), sigmas.end()}; }

void smooth(Plan& plan, const Sigmas& sigmas, Gaussian kind, Boundary boundary, Run& run) {
  std::vector<Weights> kernels(detail::spatial_rank(plan));
  for (std::size_t axis = 0; axis < kernels.size(); ++axis)
    kernels[axis] = gaussian_weights(sigmas.at(axis), kind);
  filter(plan, kernels, boundary, run);
}

void sharpen(Plan& plan, const Sigmas& first, const Sigmas& second, double alpha, Gaussian kind,
             Run& run) {
  static const Formula kSharpen("once + alpha * (once - x)");
  smooth(plan, first, kind, Boundary::kConstant, run);
  Plan once = plan;
  smooth(plan, second, kind, Boundary::kConstant, run);
  plan.apply(run, kSharpen, {{"once", &once}, {"alpha", alpha}});
}

Sigmas by_axis(std::string_view argument, const Each<double>& given, const Image& image) {
  given.require_one_each(argument, image.spatial_rank(), "spatial axes");
  Sigmas sigmas{};
  for (int axis = 0; axis < image.spatial_rank(); ++axis) sigmas.at(axis) = given[axis];
  return sigmas;
}

Sigmas draw_sigmas(const std::array<Interval, 3>& ranges, Random& random, bool together = false) {
  if (!together) return {ranges[0].draw(random), ranges[1].draw(random), ranges[2].draw(random)};
  const double place = random.real();
  return {ranges[0].at(place), ranges[1].at(place), ranges[2].at(place)};
}

void check_sigma(const std::string& transform, double sigma) {
  detail::require(sigma >= 0, transform, ": a sigma cannot be ", sigma);
}

}  // namespace

GaussianSmooth::GaussianSmooth(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  for (const double sigma : options_.sigma) check_sigma(name(), sigma);
}

void GaussianSmooth::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    smooth(image.plan, by_axis("sigma", options_.sigma, image), options_.approx,
           options_.padding_mode, run);
  });
}

RandGaussianSmooth::RandGaussianSmooth(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      sigmas_{pair("sigma_x", options_.sigma_x), pair("sigma_y", options_.sigma_y),
              pair("sigma_z", options_.sigma_z)} {
  for (const Interval& range : sigmas_) check_sigma(name(), range.lowest());
  check_channel_prob(options_.channel_prob);
}

RandomIntensity::Change RandGaussianSmooth::draw(Random& random, const Dims& shape,
                                                 Run& run) const {
  std::vector<Sigmas> drawn(options_.channel_prob ? shape[0] : 1);
  for (Sigmas& sigmas : drawn) {
    if (!options_.channel_prob || random.real() < *options_.channel_prob)
      sigmas = draw_sigmas(sigmas_, random, options_.isotropic_sigma);
    run.note_draw("sigma", listed(sigmas));
  }
  return [this, &run, drawn](Plan& plan) {
    const auto step = [&](Plan& part, int channel) {
      smooth(part, drawn[channel], options_.approx, options_.padding_mode, run);
    };
    if (options_.channel_prob) detail::require_channels(plan, drawn.size());
    options_.channel_prob ? for_each_channel(plan, run, step) : step(plan, 0);
  };
}

GaussianSharpen::GaussianSharpen(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  for (const double sigma : options_.sigma1) check_sigma(name(), sigma);
  for (const double sigma : options_.sigma2) check_sigma(name(), sigma);
}

void GaussianSharpen::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    sharpen(image.plan, by_axis("sigma1", options_.sigma1, image),
            by_axis("sigma2", options_.sigma2, image), options_.alpha, options_.approx, run);
  });
}

RandGaussianSharpen::RandGaussianSharpen(const Options& options)
    : RandomIntensity(kName, options),
      first_sigmas_{pair("sigma1_x", options.sigma1_x), pair("sigma1_y", options.sigma1_y),
                    pair("sigma1_z", options.sigma1_z)},
      second_sigmas_{options.sigma2_x, options.sigma2_y, options.sigma2_z},
      alphas_(pair("alpha", options.alpha)),
      kind_(options.approx) {
  for (const Interval& range : first_sigmas_) check_sigma(name(), range.lowest());
  for (const Each<double>& ends : second_sigmas_)
    check_sigma(name(), ends.is_single() ? ends[0] : pair("sigma2", ends).lowest());
}

RandomIntensity::Change RandGaussianSharpen::draw(Random& random, const Dims& /*shape*/,
                                                  Run& run) const {
  const Sigmas first = draw_sigmas(first_sigmas_, random);
  Sigmas second{};
  for (int axis = 0; axis < 3; ++axis) {
    const Each<double>& ends = second_sigmas_.at(axis);
    second.at(axis) = random.uniform(ends[0], ends.is_single() ? first.at(axis) : ends[1]);
  }
  const double alpha = alphas_.draw(random);
  run.note_draw("sigma1", listed(first));
  run.note_draw("sigma2", listed(second));
  run.note_draw("alpha", alpha);
  return [=, this, &run](Plan& plan) { sharpen(plan, first, second, alpha, kind_, run); };
}

}  // namespace voxaug
