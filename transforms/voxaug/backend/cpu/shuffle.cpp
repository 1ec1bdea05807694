#include "voxaug/kernels/shuffle.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

/// Each row of a box is a cache miss, and for small boxes all those misses can overlap. Inlined by
/// force, because GCC drops calls to a function that only prefetches.
VOXAUG_HD void prefetch_boxes(const ShuffleJob& job) {
  const auto* voxels = static_cast<const std::byte*>(job.target);
  for (const ShuffleJob::Box& box : std::span(job.boxes, job.box_count)) {
    for (int row = 0; row * std::int64_t{box.size[1]} < box.voxels; ++row) {
      for (const int end : {0, box.size[1] - 1})
        __builtin_prefetch(voxels + ((job.start_of(box, row) + end) * size_of(job.dtype)), 1);
    }
  }
}

}  // namespace

void ShuffleJob::run(CpuBackend& backend, std::span<const ShuffleJob> jobs) {
  backend.launch(
      jobs, [](const ShuffleJob&) { return CpuBackend::Units{1, 1}; },
      [](const ShuffleJob& job, std::int64_t, std::int64_t) {
        std::vector<std::uint64_t> scratch(job.largest_box);
        prefetch_boxes(job);
        job.work({}, {}, scratch.data(), [] {});
      });
}

}  // namespace voxaug::detail
