#include "voxaug/kernels/reduce.h"

#include <array>
#include <vector>

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

constexpr int kLanes = ReduceJob::kLanes;

/// The `Moments` of all lanes, with an array for each member so that a loop over them is
/// vectorised.
class Lanes {
 public:
  Lanes() {
    lowest_.fill(no_moments().lowest);
    highest_.fill(no_moments().highest);
  }

  /// Merges `moments_of(0)` to `moments_of(count - 1)` in the order that ReduceJob lays down.
  template <class MomentsOf>
  Moments<> merge(std::int64_t count, MomentsOf moments_of) {
    for (std::int64_t first = 0; first < count; first += kLanes) {
      const auto width = static_cast<int>(std::min<std::int64_t>(kLanes, count - first));
      for (int i = 0; i < width; ++i) lane(i).merge(moments_of(first + i));
    }
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lane(i).merge(copy_of(i + half));
    }
    return copy_of(0);
  }

 private:
  Moments<double&> lane(int i) {
    return {count_[i], sum_[i], squares_[i], lowest_[i], highest_[i]};
  }
  Moments<> copy_of(int i) const {
    return {count_[i], sum_[i], squares_[i], lowest_[i], highest_[i]};
  }

  using Figures = std::array<double, kLanes>;
  Figures count_{};
  Figures sum_{};
  Figures squares_{};
  Figures lowest_{};
  Figures highest_{};
};

VOXAUG_WIDELY_VECTORISED Moments<> reduce_chunk(const ReduceJob& job, std::int64_t chunk) {
  const std::int64_t first = chunk * ReduceJob::kChunk;
  const double pivot = job.pivot();
  const std::int64_t count = std::min<std::int64_t>(ReduceJob::kChunk, job.count - first);
  Moments<> result{};
  job.visit([&](const auto* values) {
    const auto merge = [&](auto skips_zeros) {
      return Lanes().merge(count, [=](std::int64_t i) {
        return ReduceJob::moments_of(values[first + i], pivot, skips_zeros);
      });
    };
    result = job.skips_zeros ? merge(std::true_type{}) : merge(std::false_type{});
  });
  return result;
}

}  // namespace

void ReduceJob::run(CpuBackend& backend, std::span<const ReduceJob> jobs) {
  std::vector<std::vector<Moments<>>> chunks;
  for (const ReduceJob& job : jobs) chunks.emplace_back(job.chunks());
  const auto divide = [](const ReduceJob& job) {
    return CpuBackend::Units{.count = job.chunks(), .voxels = ReduceJob::kChunk};
  };
  backend.launch(jobs, divide, [&](const ReduceJob& job, std::int64_t first, std::int64_t end) {
    for (std::int64_t chunk = first; chunk < end; ++chunk)
      chunks[&job - jobs.data()][chunk] = reduce_chunk(job, chunk);
  });
  for (std::size_t i = 0; i < jobs.size(); ++i)
    jobs[i].finish(
        Lanes().merge(jobs[i].chunks(), [&](std::int64_t chunk) { return chunks[i][chunk]; }));
}

}  // namespace voxaug::detail
