#include "voxaug/spatial/resample.h"

#include <algorithm>

#include "voxaug/primitives/matrices.h"

namespace voxaug {
namespace {

/// The factor and the offset that take a grid's coordinates to an axis of `n` voxels, as in MONAI.
std::pair<double, double> to_voxels(double n, bool from_middle, const Sampler& sampler) {
  const double wide = std::max(n, 2.0);
  if (sampler.is_spline()) {
    const double scale = sampler.align_corners ? (wide - 1) / wide : 1;
    return {scale, from_middle ? (wide - 1) / 2 : sampler.align_corners ? scale / 2 : 0};
  }
  return {(sampler.align_corners ? n - 1 : n) / (from_middle ? wide : 2), (n - 1) / 2};
}

}  // namespace

void Resample::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  const Plan grid = sample.image(grid_key_).plan;
  for_each_source(sample, run, [&](Image& image, int k) {
    const Dims shape = image.spatial_shape();
    const int rank = shape.size();
    detail::require(grid.rank() == rank + 1 && grid.length(0) >= rank, "a grid of the shape ",
                    grid.shape(), " does not fit the spatial shape ", shape);
    Plan field = grid;
    field.crop(0, 0, rank);
    field.cast(run, DType::kFloat32);
    field.move_to(run, image.plan.device());
    detail::Regrid regrid{.shape = grid.shape().without(0),
                          .to_source = detail::no_position(rank),
                          .sampler = sampler(k, run)};
    Affine gain;
    for (int axis = 0; axis < rank; ++axis)
      std::tie(gain(axis, axis), regrid.to_source(axis, 3)) =
          to_voxels(static_cast<double>(shape[axis]), from_middle_, regrid.sampler);
    regrid.bend = {field.make_contiguous(run), gain};
    detail::deform(image, std::move(regrid), run);
  });
}

}  // namespace voxaug
