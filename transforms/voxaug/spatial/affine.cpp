#include "voxaug/spatial/affine.h"

#include <algorithm>

namespace voxaug {
namespace {

std::vector<double> values_of(const AffineTransform::Parameters& parameters) {
  return parameters ? parameters->values() : std::vector<double>{};
}

}  // namespace

AffineTransform::AffineTransform(Options options)
    : Resampler(kName, options),
      options_(std::move(options)),
      parameters_{.rotate = values_of(options_.rotate_params),
                  .shear = values_of(options_.shear_params),
                  .translate = values_of(options_.translate_params),
                  .scale = values_of(options_.scale_params)} {
  detail::check_rotate_order(name(), options_.rotate_order);
  if (options_.millimetres) needs_geometry();
}

Affine AffineTransform::with_corner_conventions(Affine centred, const Dims& source,
                                                const Dims& target, const Sampler& sampler) const {
  const auto at_least_two = [](std::int64_t size) {
    return std::max(static_cast<double>(size), 2.0);
  };
  for (int row = 0; row < source.size(); ++row) {
    const double n = at_least_two(source[row]);
    double gain = sampler.align_corners ? (n - 1) / n : 1;
    if (options_.normalized && !sampler.is_spline()) gain *= n / 2;
    for (int column = 0; column < 4; ++column) centred(row, column) *= gain;
    // For a spline, MONAI measures a normalised map from the corner instead.
    if (options_.normalized && sampler.is_spline())
      centred(row, 3) +=
          (sampler.align_corners ? gain / 2 : 0) - (static_cast<double>(source[row] - 1) / 2);
    for (int column = 0; column < target.size() && sampler.align_corners; ++column)
      centred(row, column) *= at_least_two(target[column]) / (at_least_two(target[column]) - 1);
  }
  return centred;
}

void AffineTransform::apply(Sample& sample, Run& run) const {
  if (options_.affine && (options_.rotate_params || options_.shear_params ||
                          options_.translate_params || options_.scale_params))
    warn(run, "affine takes the place of the other parameters");
  Value map;
  for_each_source(sample, run, [&](Image& image, int k) {
    const Dims source = image.spatial_shape();
    const int rank = source.size();
    const Dims target = resolve_sizes("spatial_size", options_.spatial_size, source);
    Affine centred = options_.affine ? options_.affine->restricted(rank)
                                     : parameters_.matrix(rank, options_.rotate_order);
    if (options_.millimetres) centred = detail::in_voxels(centred, image.meta.affine, rank);
    const Sampler how = sampler(k, run);
    detail::Regrid regrid =
        detail::centred_regrid(with_corner_conventions(centred, source, target, how), source,
                               target, how, precision(k), run);
    if (options_.map_key) map = detail::encode(regrid.to_source);
    resample(image, kName, std::move(regrid), run);
  });
  if (options_.map_key) sample.set(*options_.map_key, map);
}

RandAffine::RandAffine(Options options)
    : Resampler(kName, options), options_(std::move(options)), ranges_(name(), options_) {
  make_gated(options_.prob, /*helpers=*/1);
  detail::check_rotate_order(name(), options_.rotate_order);
  if (options_.millimetres) needs_geometry();
}

// MONAI draws a set of parameters whenever its array form fires, and then a second, which it uses.
// The dictionary form calls the array form once beforehand, and once more for each key.

void RandAffine::discard_draws() const {
  draws()->parameters();
  ranges_.draw(draws()->helper(0), options_.isotropic_scale);
}

std::optional<detail::AffineParameters> RandAffine::draw() const {
  const bool fired = fires();
  if (fired || is_dictionary_form()) discard_draws();
  if (!fired) return std::nullopt;
  return ranges_.draw(draws()->helper(0), options_.isotropic_scale);
}

void RandAffine::apply(Sample& sample, Run& run) const {
  const std::string* first = first_key(sample);
  if (first == nullptr) return;
  require_one_grid(sample, *first);
  const std::optional<detail::AffineParameters> drawn = draw();
  if (drawn) detail::note_parameters(*drawn, sample.image(*first).plan.rank() - 1, run);
  std::optional<Affine> centred;
  for_each_source(sample, run, [&](Image& image, int k) {
    const Dims source = image.spatial_shape();
    const Dims target = resolve_sizes("spatial_size", options_.spatial_size, source);
    const bool resamples = drawn || target != source;
    if (resamples) {
      if (is_dictionary_form()) discard_draws();
      if (!centred) {
        centred = drawn ? drawn->matrix(source.size(), options_.rotate_order) : Affine{};
        if (options_.millimetres)
          centred = detail::in_voxels(*centred, image.meta.affine, source.size());
      }
      resample(
          image, kName,
          detail::centred_regrid(*centred, source, target, sampler(k, run), DType::kFloat64, run),
          run);
    } else {
      detail::skip_resampling(image.plan, sampler(k, run), run);
    }
    record_random(image, name(), resamples);
  });
}

}  // namespace voxaug
