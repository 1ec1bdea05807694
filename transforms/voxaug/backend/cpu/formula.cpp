#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/kernels/formula_machine.h"

namespace voxaug::detail {
namespace {

/// Small enough that the registers stay in the first-level cache.
constexpr int kFormulaPiece = 512;
using CpuMachine = FormulaMachine<kFormulaPiece, 1>;

VOXAUG_VECTORISED void run_pieces(const FormulaJob& job, std::int64_t first, std::int64_t end) {
  // NOLINTNEXTLINE(*-member-init): written before they are read.
  alignas(64) std::array<Wide, CpuMachine::kSlots> registers;
  CpuMachine machine(registers.data(), 0);
  const std::int64_t pieces = CpuMachine::pieces_in_channel(job);
  for (std::int64_t piece = first; piece < end; ++piece)
    machine.run(job, piece / pieces, piece % pieces);
}

}  // namespace

void run_scalar_formula(const FormulaJob& job) { run_pieces(job, 0, 1); }

void FormulaJob::run(CpuBackend& backend, std::span<const FormulaJob> jobs) {
  const auto divide = [](const FormulaJob& job) {
    return CpuBackend::Units{.count = job.channels * CpuMachine::pieces_in_channel(job),
                             .voxels = std::min<std::int64_t>(kFormulaPiece, job.voxels)};
  };
  backend.launch(jobs, divide, run_pieces);
}

}  // namespace voxaug::detail
