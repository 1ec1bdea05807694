#pragma once

#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

template <class Pass>
concept AlongRows = requires(const Pass& pass) { pass.rows(); };

/// The minimum number of blocks for `__launch_bounds__`. Without it, the compiler would save
/// registers instead of reading ahead, in the passes that have `kAhead`.
template <class Pass>
inline constexpr int kLeastBlocks = requires { Pass::kAhead; } ? 4 : 0;

template <class Pass>
__global__ void __launch_bounds__(kBlockThreads, kLeastBlocks<Pass>)
    pass_kernel(const __grid_constant__ JobTable<Pass, 32> table) {
  const auto share = table.share();
  const Pass& pass = share.job;
  const unsigned thread = (share.block * kBlockThreads) + threadIdx.x;
  if constexpr (AlongRows<Pass>) {
    const Rows rows = pass.rows();
    const auto length = static_cast<unsigned>(rows.length);
    if (thread / length < rows.count)
      pass.template work<1>(thread / length, static_cast<int>(thread % length), 1);
  } else if (thread < pass.count()) {
    pass(thread);
  }
}

template <class Pass>
void run_pass(CudaBackend& backend, const char* name, std::span<const Pass> passes) {
  launch_jobs(backend, name, pass_kernel<Pass>, passes, [](const Pass& pass) -> std::int64_t {
    if constexpr (AlongRows<Pass>) {
      return pass.rows().count * pass.rows().length;
    } else {
      return pass.count();
    }
  });
}

}  // namespace voxaug::detail
