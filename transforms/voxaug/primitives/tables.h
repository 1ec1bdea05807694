// Resampling along each axis on its own. The host works out every tap, rounding as torch rounds:
// halving a spacing makes every other sample a tie between two voxels, and roundings break ties.

#pragma once

#include <functional>

#include "voxaug/plan/plan.h"
#include "voxaug/sample/sampler.h"

namespace voxaug::detail {

/// Whether `sample_at` can do what `sampler` asks.
bool fits_tables(const Sampler& sampler);

/// Takes sample i of each spatial axis of `shape` at `coordinate(axis, i)`.
void sample_at(Plan& plan, const Dims& shape, const Sampler& sampler,
               const std::function<double(int, int)>& coordinate, Queue& queue);

/// Resamples as torch's `affine_grid` and `grid_sample` do in `precision`, float32 or float64. Does
/// nothing and says so, unless each new axis runs along an old one and tables can do the job.
bool sample_aligned(Plan& plan, const Dims& shape, const Affine& to_source, const Sampler& sampler,
                    DType precision, Queue& queue);

/// The same for torch's `interpolate`, which tables can do unless it is cubic or for labels.
bool sample_resized(Plan& plan, const Dims& shape, const Sampler& sampler, DType precision,
                    Queue& queue);

}  // namespace voxaug::detail
