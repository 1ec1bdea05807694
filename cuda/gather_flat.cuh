#pragma once

#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/kernels/gather.h"

namespace voxaug::detail {

/// Whether a job runs a program that is not plain on consecutive floats, and moves none.
bool is_flat(const GatherJob& job);

/// Launches those of `jobs` that are.
void launch_flat(CudaBackend& backend, std::span<const GatherJob> jobs);

}  // namespace voxaug::detail
