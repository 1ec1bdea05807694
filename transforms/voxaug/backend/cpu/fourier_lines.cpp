#include "voxaug/kernels/fourier_lines.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

constexpr int kLinesInTile = 16;

template <int kLanes>
struct LinesTeam : HostTeam<kLanes> {
  using Pair = LinesJob::Pair;

  template <class Locate, class Work>
  static void each_point(int count, bool along_lines, const Locate& locate, const Work& work) {
    std::array<decltype(locate(0)), kLanes> lines{};
    for (int lane = 0; lane < kLanes; ++lane) lines[lane] = locate(lane);
    if constexpr (std::is_same_v<decltype(locate(0)), Pair>) {
      if (!along_lines) return each_in_runs(count, lines, work);
      for (int lane = 0; lane < kLanes; ++lane) {
        for (int i = 0; i < count; ++i) work(i, lane, lines[lane]);
      }
    } else {
      for (int i = 0; i < count; ++i)
        HostTeam<kLanes>::lanes([&](int lane) { work(i, lane, lines[lane]); });
    }
  }

 private:
  /// Lines that lie side by side in memory move as vectors.
  template <class Work>
  static void each_in_runs(int count, const std::array<Pair, kLanes>& pairs, const Work& work) {
    const auto each_in = [&](int lane, int length, Pair first) {
      for (int i = 0; i < count; ++i) {
        VOXAUG_INDEPENDENT
        for (int k = 0; k < length; ++k) work(i, lane + k, first.moved_by(k));
      }
    };
    for (int lane = 0, length = 0; lane < kLanes; lane += length) {
      const Pair first = pairs[lane];
      for (length = 1; lane + length < kLanes && pairs[lane + length] == first.moved_by(length);)
        ++length;
      // The usual case gets a loop with constant bounds.
      if (first.count == 2 && length == kLanes) {
        each_in(0, kLanes, {first.first, first.second, 2});
      } else {
        each_in(lane, length, first);
      }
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

VOXAUG_WIDELY_VECTORISED void transform_tiles(const LinesJob job, std::int64_t first,
                                              std::int64_t end) {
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
