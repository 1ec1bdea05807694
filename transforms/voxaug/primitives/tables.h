// Separable resampling. The host computes the indices and weights of every axis, rounding as torch
// does: halving a spacing makes every other sample a tie between two voxels, and rounding errors
// decide those.

#pragma once

#include "voxaug/plan/plan.h"
#include "voxaug/sample/sampler.h"

namespace voxaug::detail {

/// Whether `sample_at` can do what `sampler` asks.
bool fits_tables(const Sampler& sampler);

/// Takes sample i of each spatial axis of `shape` at `coordinates[axis][i]`.
void sample_at(Plan& plan, const Dims& shape, const Sampler& sampler,
               const std::vector<std::vector<double>>& coordinates, Queue& queue);

/// Resamples as torch's `affine_grid` and `grid_sample` do in `precision`, float32 or float64.
/// Returns false and does nothing, unless each new axis runs along an old one and `fits_tables`
/// holds.
bool sample_aligned(Plan& plan, const Dims& shape, const Affine& to_source, const Sampler& sampler,
                    DType precision, Queue& queue);

/// The map of torch's `interpolate`. None unless the mode is `area` or `fits_tables` holds.
std::optional<SeparableMap> resizing_map(const Dims& source, const Dims& shape,
                                         const Sampler& sampler, DType precision);

/// Resamples with `resizing_map`. Returns false and does nothing if there is no such map.
bool sample_resized(Plan& plan, const Dims& shape, const Sampler& sampler, DType precision,
                    Queue& queue);

}  // namespace voxaug::detail
