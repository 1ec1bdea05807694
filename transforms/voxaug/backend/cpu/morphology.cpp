#include "voxaug/kernels/morphology.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void MorphologyJob::run(CpuBackend& backend, std::span<const MorphologyJob> jobs) {
  for (const MorphologyJob& job : jobs) {
    const Tensor scratch = backend.empty({2, job.words()}, DType::kUInt64);
    const CpuBackend::Units words{job.words(), kWordBits};
    run_passes(job, scratch.data<std::uint64_t>(), [&](const auto& shared) {
      const auto work = [&](const MorphologyJob&, std::int64_t first, std::int64_t end) {
        const auto pass = shared;  // The compiler keeps a copy's members in registers.
        for (std::int64_t word = first; word < end; ++word) pass(word);
      };
      backend.launch(std::span(&job, 1), [&](const MorphologyJob&) { return words; }, work);
    });
  }
}

}  // namespace voxaug::detail
