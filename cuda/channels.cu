#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/channels.h"

namespace voxaug::detail {
namespace {

using ChannelTable = JobTable<ChannelJob, 32>;

__global__ void __launch_bounds__(kBlockThreads)
    channels_kernel(const __grid_constant__ ChannelTable table) {
  const auto share = table.share();
  const ChannelJob& job = share.job;
  const unsigned voxel = (share.block * kBlockThreads) + threadIdx.x;
  if (voxel >= job.outer * job.inner) return;
  const auto inner = static_cast<unsigned>(job.inner);
  work_across_channels<1>(job, voxel / inner, voxel % inner, 1);
}

}  // namespace

void ChannelJob::run(CudaBackend& backend, std::span<const ChannelJob> jobs) {
  launch_jobs(backend, "a step across channels", channels_kernel, jobs,
              [](const ChannelJob& job) { return job.outer * job.inner; });
}

}  // namespace voxaug::detail
