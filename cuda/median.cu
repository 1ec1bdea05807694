#include "pass.cuh"
#include "voxaug/kernels/median.h"

namespace voxaug::detail {
namespace {

using MedianTable = JobTable<MedianJob, 32>;

__global__ void __launch_bounds__(kBlockThreads)
    median_kernel(const __grid_constant__ MedianTable table) {
  const auto share = table.share();
  const MedianJob job = share.job;
  const unsigned voxel = (share.block * kBlockThreads) + threadIdx.x;
  const auto length = static_cast<unsigned>(job.shape[2]);
  if (voxel / length >= job.rows()) return;
  find_medians<1>(job, voxel / length, static_cast<int>(voxel % length));
}

}  // namespace

void MedianJob::run(CudaBackend& backend, std::span<const MedianJob> jobs) {
  launch_jobs(backend, "a median filter", median_kernel, find_small_medians(backend, jobs),
              [](const MedianJob& job) { return job.rows() * job.shape[2]; });
}

}  // namespace voxaug::detail
