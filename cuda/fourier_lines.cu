// A block holds one tile of lines, in shared memory if it fits.

#include <algorithm>

#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/fourier_lines.h"

namespace voxaug::detail {
namespace {

/// The largest tile in shared memory, in floats. This is 48 KiB, which every GPU offers.
constexpr int kLargestTile = 12288;

struct BlockTeam {
  /// The tile has two to this power of lanes.
  int lane_bits;

  /// An odd pitch keeps the positions of a line on different banks.
  __host__ __device__ int pitch() const { return (1 << lane_bits) | 1; }
  __host__ __device__ std::int64_t floats_for(const LineTransform& line) const {
    return std::int64_t{2} * pitch() * line.padded;
  }

  template <class Work>
  __device__ __forceinline__ void each(int count, const Work& work) const {
    for (int i = threadIdx.x >> lane_bits; i < count; i += kBlockThreads >> lane_bits) work(i);
    __syncthreads();
  }

  template <class Work>
  __device__ __forceinline__ void lanes(const Work& work) const {
    work(threadIdx.x & ((1 << lane_bits) - 1));
  }

  /// Neighbouring threads take values that are neighbours in memory.
  template <class Locate, class Work>
  __device__ __forceinline__ void each_point(int count, bool along_lines, const Locate& locate,
                                             const Work& work) const {
    constexpr int kAtOnce = 6;
    const int threads = kBlockThreads >> lane_bits;
    const int lane = along_lines ? threadIdx.x / threads : threadIdx.x & ((1 << lane_bits) - 1);
    const auto line = locate(lane);
    // Whole rounds first, so that their reads overlap.
    int i = along_lines ? threadIdx.x % threads : threadIdx.x >> lane_bits;
    for (; i + ((kAtOnce - 1) * threads) < count; i += kAtOnce * threads) {
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) work(i + (n * threads), lane, line);
    }
#pragma unroll 1
    for (; i < count; i += threads) work(i, lane, line);
    __syncthreads();
  }
};

struct Tiled {
  LinesJob job;
  BlockTeam team;
  /// A tile for each block, where shared memory is too small.
  float* scratch;
};

template <bool kShared>
__global__ void __launch_bounds__(kBlockThreads, 4)
    fourier_kernel(const __grid_constant__ JobTable<Tiled, 32> table) {
  extern __shared__ float shared_tile[];
  const auto share = table.share();
  const auto& [job, team, scratch] = share.job;
  float* memory = kShared ? shared_tile : scratch + (share.block * team.floats_for(job.line));
  job.work(Tile<BlockTeam>{memory, memory + (team.pitch() * job.line.padded), team},
           std::int64_t{share.block} << team.lane_bits);
}

/// As many lanes as fit, up to a warp's.
BlockTeam team_for(const LinesJob& job) {
  BlockTeam team{5};
  while (team.lane_bits > 0 && team.floats_for(job.line) > kLargestTile) --team.lane_bits;
  return team;
}

}  // namespace

void LinesJob::run(CudaBackend& backend, std::span<const LinesJob> jobs) {
  std::int64_t shared_floats = 0;
  for (const LinesJob& job : jobs) {
    const std::int64_t floats = team_for(job).floats_for(job.line);
    if (floats <= kLargestTile) shared_floats = std::max(shared_floats, floats);
  }
  std::vector<Tensor> scratch;
  for (const bool shared : {true, false}) {
    const auto prepare = [&](const LinesJob& job, Tiled& tiled) -> std::int64_t {
      tiled = {job, team_for(job), nullptr};
      const std::int64_t floats = tiled.team.floats_for(job.line);
      if ((floats <= kLargestTile) != shared) return 0;
      const std::int64_t blocks = ((job.pairs() - 1) >> tiled.team.lane_bits) + 1;
      if (!shared)
        tiled.scratch =
            scratch.emplace_back(backend.empty({blocks, floats}, DType::kFloat32)).data<float>();
      return blocks * kBlockThreads;
    };
    launch_jobs(backend, "a Fourier transform",
                shared ? fourier_kernel<true> : fourier_kernel<false>, jobs, prepare,
                shared ? shared_floats * sizeof(float) : 0);
  }
}

}  // namespace voxaug::detail
