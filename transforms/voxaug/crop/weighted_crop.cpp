#include "voxaug/crop/weighted_crop.h"

#include <algorithm>
#include <cmath>

#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

/// Draws `count` positions in `weights`, which become their running sums. Each sum is rounded as
/// MONAI's is: NumPy adds in the weights' type, and torch in float64.
template <class Real>
std::vector<std::int64_t> draw_weighted(std::span<Real> weights, bool adds_in_type, int count,
                                        Random& random) {
  const Real lowest = std::min(std::ranges::min(weights), Real{0});
  double sum = 0;
  for (Real& weight : weights) {
    sum += weight - lowest;
    weight = static_cast<Real>(sum);
    if (adds_in_type) sum = weight;
  }
  const double total = weights.back();
  std::vector<std::int64_t> drawn(count);
  for (std::int64_t& position : drawn) {
    position = total > 0 && std::isfinite(total)
                   ? std::ranges::upper_bound(weights, random.real() * total) - weights.begin()
                   : random.below(std::ssize(weights));
  }
  return drawn;
}

}  // namespace

void RandWeightedCrop::expect_no_weight(Plan map, const Dims& shape, const Dims& size,
                                        Run& run) const {
  if (size == shape) return;  // The only patch holds all there is.
  map.crop(0, 0, 1);
  detail::ValueChecks(*this, options_.w_key, run)
      .expect_classes(map, 1, 0,
                      "lies too near the edge to be a patch's centre, like all the weight, so "
                      "patches are drawn evenly; pad the arrays by half a patch with BorderPad");
  map.flush(run);
}

std::vector<detail::Region> RandWeightedCrop::draw_regions(Sample& sample, Run& run) const {
  require_one_grid(sample, options_.w_key);
  return within_key(sample, options_.w_key, [&] {
    const Image& map = sample.image(options_.w_key);
    const Dims shape = map.spatial_shape();
    detail::require(map.plan.shape().product() > 0, "the weight map is empty");
    Dims size = resolve_sizes("spatial_size", options_.spatial_size, shape);
    std::ranges::transform(size, shape, size.begin(), std::ranges::min);

    // As in MONAI, the last centre at which a patch fits is left out.
    Plan centres = map.plan;
    centres.crop(0, 0, 1);
    for (int axis = 0; axis < shape.size(); ++axis)
      centres.crop(axis + 1, size[axis] / 2, std::max<std::int64_t>(shape[axis] - size[axis], 1));
    const bool single = centres.dtype() == DType::kFloat32;
    centres.cast(run, single ? DType::kFloat32 : DType::kFloat64);
    const Tensor weights = centres.read(run);
    const auto draw = [&]<class Real>(Real) {
      const std::span reachable(weights.data<Real>(), weights.size());
      if (std::ranges::all_of(reachable, [](Real weight) { return weight == 0; }))
        expect_no_weight(map.plan, shape, size, run);
      std::vector<std::int64_t> drawn =
          draw_weighted(reachable, detail::ObjectModel::sums_in_own_type(map.meta), num_samples(),
                        draws()->own());
      if (!std::isfinite(reachable.back())) {
        warn_once(run, "sum",
                  detail::concat("the weights of ", place(sample, options_.w_key), " add up to ",
                                 reachable.back(), ", so patches are drawn evenly"));
      }
      return drawn;
    };
    std::vector<detail::Region> regions;
    for (const std::int64_t position : single ? draw(float{}) : draw(double{}))
      regions.push_back(detail::Region::of(unravel(position, weights.shape().without(0)), size));
    return regions;
  });
}

}  // namespace voxaug
