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

/// With many channels, a softmax's later passes would miss the cache. So they run in shared memory.
constexpr int kStagedThreads = 64;
constexpr int kFewestStaged = 24;
constexpr int kMostStaged = 192;

__global__ void __launch_bounds__(kStagedThreads) staged_softmax_kernel(const ChannelJob job) {
  extern __shared__ float columns[];
  const std::int64_t voxel = (std::int64_t{blockIdx.x} * kStagedThreads) + threadIdx.x;
  if (voxel >= job.inner) return;
  float* column = columns + threadIdx.x;
#pragma unroll 16
  for (int k = 0; k < job.channels; ++k)
    column[k * kStagedThreads] =
        __ldg(static_cast<const float*>(job.source) + (k * job.inner) + voxel);
  softmax<1>(job.channels, kStagedThreads, column, column, 1);
  for (int k = 0; k < job.channels; ++k)
    job.target[(k * job.inner) + voxel] = column[k * kStagedThreads];
}

bool is_staged(const ChannelJob& job) {
  return job.kind == ChannelJob::Kind::kSoftmax && job.outer == 1 && job.inner > 0 &&
         job.channels >= kFewestStaged && job.channels <= kMostStaged;
}

}  // namespace

void ChannelJob::run(CudaBackend& backend, std::span<const ChannelJob> jobs) {
  launch_jobs(backend, "a step across channels", channels_kernel, jobs,
              [](const ChannelJob& job) { return is_staged(job) ? 0 : job.outer * job.inner; });
  for (const ChannelJob& job : jobs) {
    if (!is_staged(job)) continue;
    const auto blocks = static_cast<unsigned>((job.inner + kStagedThreads - 1) / kStagedThreads);
    backend.launch("a softmax", staged_softmax_kernel,
                   {blocks, kStagedThreads, sizeof(float) * kStagedThreads * job.channels}, job);
  }
}

}  // namespace voxaug::detail
