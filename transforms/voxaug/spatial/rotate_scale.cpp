#include "voxaug/spatial/rotate_scale.h"

#include <algorithm>

#include "voxaug/primitives/cropping.h"

namespace voxaug {
namespace {

/// The middle of `source` by whole voxels, where a resampling might fall between them.
detail::Regrid middle_crop(const Dims& source, const Dims& target, const Sampler& sampler,
                           Run& run) {
  detail::Regrid regrid{.shape = target, .sampler = sampler};
  Dims start;
  for (int axis = 0; axis < source.size(); ++axis) {
    start.push_back((source[axis] / 2) - (target[axis] / 2));
    regrid.to_source(axis, 3) = static_cast<double>(start[axis]);
  }
  regrid.exactly = [=, &run](Plan& plan) {
    const auto [before, after] = detail::overhang_of(detail::Region::of(start, target), source);
    for (int axis = 0; axis < source.size(); ++axis)
      plan.crop(axis + 1, start[axis] + before[axis], target[axis] - before[axis] - after[axis]);
    detail::skip_resampling(plan, sampler, run);
    plan.pad(run, before, after, Boundary::kConstant, sampler.fill);
    return true;
  };
  return regrid;
}

}  // namespace

RandRotateScale::RandRotateScale(Options options)
    : Resampler(kName, options), options_(std::move(options)), ranges_(name(), options_) {
  make_random();
  checked_probability(options_.rotate_prob, "rotate_prob");
  checked_probability(options_.axis_prob, "axis_prob");
  checked_probability(options_.scale_prob, "scale_prob");
  require_one_per_key("pad_value", options_.pad_value);
}

std::optional<detail::AffineParameters> RandRotateScale::draw() const {
  Random& random = draws()->own();
  const bool rotates = random.real() < options_.rotate_prob;
  const bool scales = random.real() < options_.scale_prob;
  if (!rotates && !scales) return std::nullopt;
  detail::AffineParameters drawn = ranges_.draw(random, options_.isotropic_scale);
  for (double& angle : drawn.rotate) {
    if (!rotates || random.real() >= options_.axis_prob) angle = 0;
  }
  if (!scales) std::ranges::fill(drawn.scale, 1);
  return drawn;
}

void RandRotateScale::apply(Sample& sample, Run& run) const {
  const std::string* first = first_key(sample);
  if (first == nullptr) return;
  require_one_grid(sample, *first);
  const std::optional<detail::AffineParameters> drawn = draw();
  if (drawn) detail::note_parameters(*drawn, sample.image(*first).plan.rank() - 1, run);
  for_each_source(sample, run, [&](Image& image, int k) {
    const Dims source = image.spatial_shape();
    const Dims target = resolve_sizes("spatial_size", options_.spatial_size, source);
    Sampler how = sampler(k, run);
    how.padding = Padding::kFading;
    how.fill = options_.pad_value[k];
    resample(image, name(),
             drawn ? detail::centred_regrid(drawn->matrix(source.size(), "xyz"), source, target,
                                            how, DType::kFloat64, run)
                   : middle_crop(source, target, how, run),
             run);
  });
}

}  // namespace voxaug
