#include "voxaug/kernels/fourier_lines.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

constexpr int kLinesInTile = 16;

template <int kLanes>
VOXAUG_HD void transform_lines(const LinesJob& job, std::int64_t first, std::int64_t end) {
  const std::int64_t part = std::int64_t{job.line.padded} * kLanes;
  const Tensor memory = Tensor::empty({2, part}, DType::kFloat32);
  const Tile<HostTeam<kLanes>> tile{memory.data<float>(), memory.data<float>() + part, {}};
  for (std::int64_t pair = first; pair < end; pair += kLanes) job.work(tile, pair);
}

VOXAUG_VECTORISED void transform_tiles(const LinesJob job, std::int64_t first, std::int64_t end) {
  transform_lines<kLinesInTile>(job, first * kLinesInTile, end * kLinesInTile);
}

/// A few long lines would leave most of a large tile empty.
bool fills_tiles(const LinesJob& job) { return job.pairs() >= kLinesInTile / 4; }

}  // namespace

void LinesJob::run(CpuBackend& backend, std::span<const LinesJob> jobs) {
  const auto divide = [](const LinesJob& job) {
    const std::int64_t lanes = fills_tiles(job) ? kLinesInTile : 1;
    return CpuBackend::Units{(job.pairs() + lanes - 1) / lanes, 2 * lanes * job.line.padded};
  };
  backend.launch(jobs, divide, [](const LinesJob& job, std::int64_t first, std::int64_t end) {
    fills_tiles(job) ? transform_tiles(job, first, end) : transform_lines<1>(job, first, end);
  });
}

}  // namespace voxaug::detail
