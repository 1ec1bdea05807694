#pragma once

#include "voxaug/backend/cpu/cpu_backend.h"
#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

/// Long rows are cut into pieces of this many positions.
inline constexpr int kPieceOfRow = 128;

template <class Pass>
VOXAUG_VECTORISED void work_on_pieces(const Pass& shared, std::int64_t first, std::int64_t end) {
  const Pass pass = shared;  // The compiler keeps a copy's members in registers.
  const int length = pass.rows().length;
  const int pieces = (length + kPieceOfRow - 1) / kPieceOfRow;
  for (std::int64_t piece = first; piece < end; ++piece) {
    const int start = static_cast<int>(piece % pieces) * kPieceOfRow;
    pass.template work<kPieceOfRow>(piece / pieces, start, std::min(kPieceOfRow, length - start));
  }
}

template <class Pass>
void run_pass(CpuBackend& backend, const char* /*name*/, std::span<const Pass> passes) {
  if constexpr (requires { passes.front().rows(); }) {
    const auto divide = [](const Pass& pass) {
      const auto [count, length, cost] = pass.rows();
      return CpuBackend::Units{count * ((length + kPieceOfRow - 1) / kPieceOfRow),
                               std::min(length, kPieceOfRow) * cost};
    };
    backend.launch(passes, divide, [](const Pass& pass, std::int64_t first, std::int64_t end) {
      work_on_pieces(pass, first, end);
    });
  } else {
    constexpr std::int64_t kUsualCost = 64;
    const auto divide = [](const Pass& pass) {
      return CpuBackend::Units{pass.count(), kUsualCost};
    };
    backend.launch(passes, divide, [](const Pass& shared, std::int64_t first, std::int64_t end) {
      const Pass pass = shared;
      for (std::int64_t i = first; i < end; ++i) pass(i);
    });
  }
}

}  // namespace voxaug::detail
