#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/decide.h"

namespace voxaug::detail {
namespace {

__global__ void __launch_bounds__(kBlockThreads)
    judge_voxels_kernel(const __grid_constant__ ScoreGrid grid) {
  const unsigned voxel = (blockIdx.x * kBlockThreads) + threadIdx.x;
  if (voxel < grid.size()) grid.judge_voxels<1>(static_cast<int>(voxel), 1);
}

__global__ void __launch_bounds__(kBlockThreads)
    judge_cells_kernel(const __grid_constant__ ScoreGrid grid) {
  const unsigned voxel = (blockIdx.x * kBlockThreads) + threadIdx.x;
  if (voxel >= grid.size()) return;
  const int row = static_cast<int>(voxel) / grid.shape[2];
  grid.judge_cell(
      {row / grid.shape[1], row % grid.shape[1], static_cast<int>(voxel) % grid.shape[2]});
}

/// The size of a block's tile. A warp takes 2 x 2 x 8 voxels, and so reads few rows of the scores,
/// whatever their orientation.
constexpr int kTileX = 2;
constexpr int kTileY = 4;
constexpr int kTileZ = 32;

template <class Job>
__global__ void __launch_bounds__(kBlockThreads, 4)
    decide_kernel(const __grid_constant__ Job job, Divisor tiles_in_y, Divisor tiles_in_z) {
  unsigned tile = blockIdx.x;
  const int lane = threadIdx.x % kWarpLanes;
  const int warp = threadIdx.x / kWarpLanes;
  const int z = (kTileZ * tiles_in_z.split(tile)) + (8 * (warp % 4)) + (lane % 8);
  const int y = (kTileY * tiles_in_y.split(tile)) + (2 * (warp / 4)) + (lane / 8 % 2);
  const int x = (kTileX * static_cast<int>(tile)) + (lane / 16);
  const auto& axes = job.resampling.output.axes;
  if (x < axes[1].size && y < axes[2].size && z < axes[3].size) job.decide(x, y, z);
}

template <class Job>
void decide_all(CudaBackend& backend, std::span<const Job> jobs) {
  const auto parts = [](int length, int part) {
    return (static_cast<unsigned>(length) + part - 1) / part;
  };
  for (Job job : jobs) {
    const auto scratch = add_scratch(job.grid, backend);
    const CudaBackend::Shape over_scores{parts(job.grid.size(), kBlockThreads), kBlockThreads};
    backend.launch("judging scores", judge_voxels_kernel, over_scores, job.grid);
    backend.launch("judging cells", judge_cells_kernel, over_scores, job.grid);
    const auto& axes = job.resampling.output.axes;
    const unsigned in_y = parts(axes[2].size, kTileY);
    const unsigned in_z = parts(axes[3].size, kTileZ);
    backend.launch("deciding classes", decide_kernel<Job>,
                   {parts(axes[1].size, kTileX) * in_y * in_z, kBlockThreads}, job, Divisor(in_y),
                   Divisor(in_z));
  }
}

}  // namespace

void DecideResampledJob::run(CudaBackend& backend, std::span<const DecideResampledJob> jobs) {
  decide_all(backend, jobs);
}

void DecideWarpedJob::run(CudaBackend& backend, std::span<const DecideWarpedJob> jobs) {
  decide_all(backend, jobs);
}

}  // namespace voxaug::detail
