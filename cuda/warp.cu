#include <functional>

#include "sample.cuh"
#include "straight_warp.cuh"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {

void CudaBackend::warp(std::span<const WarpJob> jobs) {
  warp_straight(*this, jobs);
  launch_sampling(*this, "warp", jobs, std::not_fn(is_usual));
}

}  // namespace voxaug::detail
