#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/pack.h"

namespace voxaug::detail {
namespace {

/// A warp reads this many runs of 32 voxels before it votes on any, to keep the reads in flight.
constexpr int kRounds = PackJob::kBlockVoxels / kBlockThreads;

using PackTable = JobTable<PackJob, 32>;

__global__ void __launch_bounds__(kBlockThreads)
    pack_kernel(const __grid_constant__ PackTable table) {
  __shared__ int set;
  const auto share = table.share();
  const PackJob& job = share.job;
  const int lane = static_cast<int>(threadIdx.x % kWarpLanes);
  const std::int64_t first = (std::int64_t{share.block} * PackJob::kBlockVoxels) +
                             (threadIdx.x / kWarpLanes * kWarpLanes * kRounds);
  const auto own_voxels =
      static_cast<int>(min(job.voxels - first - lane, std::int64_t{PackJob::kBlockVoxels}));
  if (threadIdx.x == 0) set = 0;
  __syncthreads();

  unsigned bits = 0;
  visit_dtype(job.dtype, [&]<class T>(T) {
    job.test.visit<T>([&](auto passes) {
      for (int channel = 0; channel < job.channels; ++channel) {
        const T* voxels =
            static_cast<const T*>(job.source) + (channel * job.channel_stride) + first + lane;
        T values[kRounds];
#pragma unroll
        for (int round = 0; round < kRounds; ++round)
          values[round] = round * kWarpLanes < own_voxels ? voxels[round * kWarpLanes] : T{};
#pragma unroll
        for (int round = 0; round < kRounds; ++round) {
          const unsigned votes =
              __ballot_sync(kAllLanes, passes(values[round]) && round * kWarpLanes < own_voxels);
          if (lane == round) bits |= votes;
        }
      }
    });
  });

  const std::int64_t half_word = (first / kWarpLanes) + lane;
  if (lane < kRounds && (half_word / 2) * 2 * kWarpLanes < job.voxels) {
    if (job.excluded != nullptr)
      bits &= ~reinterpret_cast<const unsigned*>(job.excluded)[half_word];
    reinterpret_cast<unsigned*>(job.words)[half_word] = bits;
    atomicAdd(&set, __popc(bits));
  }
  __syncthreads();
  if (threadIdx.x == 0 && job.counts != nullptr)
    job.counts[share.block] = static_cast<std::uint16_t>(set);
}

}  // namespace

void PackJob::run(CudaBackend& backend, std::span<const PackJob> jobs) {
  launch_jobs(backend, "pack", pack_kernel, jobs,
              [](const PackJob& job) { return job.blocks() * kBlockThreads; });
}

}  // namespace voxaug::detail
