#pragma once

#include "cuda_backend.cuh"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {

/// Whether a job is the usual warp: an affine map with no pad after it, which reads one cell for a
/// voxel and needs no wide lane.
bool is_usual(const WarpJob& job);

/// Runs those of `jobs` that are.
void warp_straight(CudaBackend& backend, std::span<const WarpJob> jobs);

}  // namespace voxaug::detail
