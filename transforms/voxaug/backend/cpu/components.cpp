#include "voxaug/kernels/components.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void ComponentsJob::run(CpuBackend& backend, std::span<const ComponentsJob> jobs) {
  for (const ComponentsJob& job : jobs) {
    const Tensor scratch = backend.empty({kScratchIntsPerVoxel, job.voxels()}, DType::kInt32);
    const int length = job.shape[2];
    const CpuBackend::Units rows{std::int64_t{job.shape[0]} * job.shape[1], length};
    run_passes(job, scratch.data<int>(), [&]<class Pass>(const auto& shared, Pass) {
      const auto work = [&](const ComponentsJob&, std::int64_t first, std::int64_t end) {
        const auto components = shared;  // The compiler keeps a copy's pointers in registers.
        for (auto row = static_cast<int>(first); row < end; ++row) {
          for (int z = 0; z < length; ++z)
            components.template work<Pass::value>((row * length) + z, z);
        }
      };
      backend.launch(std::span(&job, 1), [&](const ComponentsJob&) { return rows; }, work);
    });
  }
}

}  // namespace voxaug::detail
