#include "pass.cuh"
#include "voxaug/kernels/shuffle.h"

namespace voxaug::detail {
namespace {

struct Shuffling {
  ShuffleJob job;
  std::uint64_t* scratch;
};

/// Boxes may overlap, so one block takes all those of a job in turn.
__global__ void __launch_bounds__(kBlockThreads)
    shuffle_kernel(const __grid_constant__ JobTable<Shuffling, 32> table) {
  const auto& [job, scratch] = table.jobs[blockIdx.x];
  constexpr int kInRow = 8;
  const auto thread = static_cast<int>(threadIdx.x);
  job.work({thread / kInRow, kBlockThreads / kInRow}, {thread % kInRow, kInRow}, scratch,
           [] { __syncthreads(); });
}

}  // namespace

void ShuffleJob::run(CudaBackend& backend, std::span<const ShuffleJob> jobs) {
  std::vector<Shuffling> all;
  const Tensor scratch = share_scratch<std::uint64_t>(
      backend, jobs, [](const ShuffleJob& job) { return job.largest_box; },
      [&](const ShuffleJob& job, std::uint64_t* own) { all.push_back({job, own}); });
  launch_jobs(backend, "a shuffle", shuffle_kernel, all,
              [](const Shuffling&) { return kBlockThreads; });
}

}  // namespace voxaug::detail
