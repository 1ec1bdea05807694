#include "voxaug/kernels/decide.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

VOXAUG_VECTORISED void judge_row(const ScoreGrid& grid, int x, int y) {
  constexpr int kMost = 256;
  for (int z = 0; z < grid.shape[2]; z += kMost)
    grid.judge_voxels<kMost>(grid.offset_of({x, y, z}), std::min(kMost, grid.shape[2] - z));
}

/// Takes the job by value, so that the compiler keeps its members in registers.
template <class Job>
VOXAUG_VECTORISED void decide_row(const Job job, int x, int y) {
  for (int z = 0; z < job.resampling.output.axes[3].size; ++z) job.decide(x, y, z);
}

template <class Job>
void decide_all(CpuBackend& backend, std::span<const Job> jobs) {
  for (Job job : jobs) {
    const auto scratch = add_scratch(job.grid, backend);
    const auto& axes = job.resampling.output.axes;
    const Position grid = job.grid.shape;
    backend.launch_rows({grid[0], grid[1], std::int64_t{grid[2]} * job.grid.classes},
                        [&](int x, int y) { judge_row(job.grid, x, y); });
    backend.launch_rows({grid[0], grid[1], grid[2]}, [&](int x, int y) {
      for (int z = 0; z < grid[2]; ++z) job.grid.judge_cell({x, y, z});
    });
    backend.launch_rows({axes[1].size, axes[2].size, axes[3].size},
                        [&](int x, int y) { decide_row(job, x, y); });
  }
}

}  // namespace

void DecideResampledJob::run(CpuBackend& backend, std::span<const DecideResampledJob> jobs) {
  decide_all(backend, jobs);
}

void DecideWarpedJob::run(CpuBackend& backend, std::span<const DecideWarpedJob> jobs) {
  decide_all(backend, jobs);
}

}  // namespace voxaug::detail
