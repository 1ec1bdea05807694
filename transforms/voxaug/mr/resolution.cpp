#include "voxaug/mr/resolution.h"

#include <algorithm>
#include <cmath>

#include "voxaug/plan/filtering.h"
#include "voxaug/primitives/random_intensity.h"
#include "voxaug/primitives/sampling.h"

namespace voxaug {
namespace {

/// Both are in voxels, for each axis.
void acquire(Plan& plan, const std::vector<double>& spacings,
             const std::vector<double>& thicknesses, Run& run) {
  constexpr double kWidthInSigmas = 2.3548;  // Of a Gaussian at half its height.
  const Dims shape = plan.shape().without(0);
  Dims slices = shape;
  std::vector<Weights> profiles;
  for (int axis = 0; axis < shape.size(); ++axis) {
    slices[axis] = std::max(1LL, std::llrint(static_cast<double>(shape[axis]) / spacings[axis]));
    // The voxels are one thick already.
    const double added = std::sqrt((thicknesses[axis] * thicknesses[axis]) - 1);
    profiles.push_back(gaussian_weights(added / kWidthInSigmas, Gaussian::kNormalised));
  }
  filter(plan, profiles, Boundary::kEdge, run);
  if (slices == shape || plan.shape().product() == 0) return;
  detail::resample(plan, detail::resizing(shape, slices, {}, DType::kFloat32, run), run);
  detail::resample(plan, detail::resizing(slices, shape, {}, DType::kFloat32, run), run);
}

}  // namespace

RandResolution::RandResolution(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  make_gated(options_.prob);
  checked_probability(options_.isotropic_prob, "isotropic_prob");
  for (const double spacing : {options_.max_isotropic, options_.max_slice_spacing})
    require_argument(spacing > 0 && std::isfinite(spacing),
                     "a largest spacing must be above 0, got ", spacing);
}

void RandResolution::apply(Sample& sample, Run& run) const {
  const std::optional<Dims> shape = fires() ? first_shape(sample) : std::nullopt;
  std::vector<double> spacings;
  std::vector<double> thicknesses;
  if (shape) {
    const std::string& first = *first_key(sample);
    require_one_grid(sample, first);
    Random& random = draws()->parameters();
    const bool is_isotropic = random.real() < options_.isotropic_prob;
    const int thick_axis = detail::draw_axis(std::nullopt, *shape, random);
    const double coarseness = random.real();
    const double filling = random.real();
    const Affine& affine = sample.image(first).meta.affine;
    double finest = affine.spacing(thick_axis);
    for (int axis = 0; is_isotropic && axis < shape->size(); ++axis)
      finest = std::min(finest, affine.spacing(axis));
    detail::require(finest > 0, "the affine ", affine, " has no spacing");
    const double largest = is_isotropic ? options_.max_isotropic : options_.max_slice_spacing;
    const double wanted = std::lerp(finest, std::max(finest, largest), coarseness);
    for (int axis = 0; axis < shape->size(); ++axis) {
      spacings.push_back(
          is_isotropic || axis == thick_axis ? std::max(1.0, wanted / affine.spacing(axis)) : 1);
      thicknesses.push_back(std::lerp(1.0, spacings.back(), filling));
    }
    run.note_draw("spacing", spacings);
    run.note_draw("thickness", thicknesses);
  }
  for_each_image(sample, run, [&](Image& image, int) {
    if (shape) acquire(image.plan, spacings, thicknesses, run);
  });
}

}  // namespace voxaug
