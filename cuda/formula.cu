#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/formula_machine.h"

namespace voxaug::detail {
namespace {

/// Each warp runs one register machine. The machine's registers are in shared memory, where a step
/// can index them.
using WarpMachine = FormulaMachine<4 * kWarpLanes, kWarpLanes>;
using FormulaTable = JobTable<FormulaJob, 64>;

__global__ void __launch_bounds__(kBlockThreads, 4)
    formula_kernel(const __grid_constant__ FormulaTable table) {
  constexpr int kWarps = kBlockThreads / kWarpLanes;
  __shared__ Wide registers[kWarps][WarpMachine::kSlots];
  const auto share = table.share();
  const FormulaJob& job = share.job;
  const unsigned warp = threadIdx.x / kWarpLanes;
  const unsigned piece = (share.block * kWarps) + warp;
  const auto pieces = static_cast<unsigned>(WarpMachine::pieces_in_channel(job));
  if (piece / pieces >= job.channels) return;
  WarpMachine(registers[warp], static_cast<int>(threadIdx.x % kWarpLanes))
      .run(job, piece / pieces, piece % pieces);
}

}  // namespace

void FormulaJob::run(CudaBackend& backend, std::span<const FormulaJob> jobs) {
  launch_jobs(backend, "a formula", formula_kernel, jobs, [](const FormulaJob& job) {
    return job.channels * WarpMachine::pieces_in_channel(job) * kWarpLanes;
  });
}

}  // namespace voxaug::detail
