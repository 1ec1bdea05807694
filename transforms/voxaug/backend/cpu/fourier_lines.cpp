#include "voxaug/kernels/fourier_lines.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

constexpr int kLinesInTile = 16;

template <int kLanes>
struct LinesTeam : HostTeam<kLanes> {
  template <class Locate, class Work>
  static void each_point(int count, bool along_lines, const Locate& locate, const Work& work) {
    const auto across_lanes = [&](const auto& line_in) {
      for (int i = 0; i < count; ++i)
        HostTeam<kLanes>::lanes([&](int lane) { work(i, lane, line_in(lane)); });
    };
    if constexpr (std::is_same_v<decltype(locate(0)), LinesJob::Pair>) {
      const LinesJob::Pair first = locate(0);
      const LinesJob::Pair last = locate(kLanes - 1);
      const auto are_whole = [&](std::int64_t apart) {
        return last.count == 2 && last.first - first.first == apart &&
               last.second - first.second == apart;
      };
      // Lines that lie side by side in memory move as vectors.
      if (!along_lines && are_whole(kLanes - 1)) {
        return across_lanes(
            [&](int lane) { return LinesJob::Pair{first.first + lane, first.second + lane, 2}; });
      }
      for (int lane = 0; lane < kLanes; ++lane) {
        const LinesJob::Pair pair = locate(lane);
        for (int i = 0; i < count; ++i) work(i, lane, pair);
      }
    } else {
      std::array<decltype(locate(0)), kLanes> lines{};
      for (int lane = 0; lane < kLanes; ++lane) lines[lane] = locate(lane);
      across_lanes([&](int lane) { return lines[lane]; });
    }
  }
};

template <int kLanes>
VOXAUG_HD void transform_lines(const LinesJob& job, std::int64_t first, std::int64_t end) {
  const std::int64_t part = std::int64_t{job.line.padded} * kLanes;
  const Tensor memory = Tensor::empty({2, part}, DType::kFloat32);
  const Tile<LinesTeam<kLanes>> tile{memory.data<float>(), memory.data<float>() + part, {}};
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
