#pragma once

#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/kernels/gather.h"

namespace voxaug::detail {

/// Whether a job runs a program that is not plain on contiguous float32 values, without rearranging
/// or padding them.
bool is_flat(const GatherJob& job);

/// Launches the jobs for which `is_flat` holds.
void launch_flat(CudaBackend& backend, std::span<const GatherJob> jobs);

}  // namespace voxaug::detail
