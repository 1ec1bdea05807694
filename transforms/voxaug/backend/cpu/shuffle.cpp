#include "voxaug/kernels/shuffle.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void ShuffleJob::run(CpuBackend& backend, std::span<const ShuffleJob> jobs) {
  backend.launch(
      jobs, [](const ShuffleJob&) { return CpuBackend::Units{1, 1}; },
      [](const ShuffleJob& job, std::int64_t, std::int64_t) {
        std::vector<std::uint64_t> scratch(job.largest_box);
        job.work(0, 1, scratch.data(), [] {});
      });
}

}  // namespace voxaug::detail
