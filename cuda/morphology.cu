#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/morphology.h"

namespace voxaug::detail {
namespace {

template <class Pass>
__global__ void __launch_bounds__(kBlockThreads)
    morphology_kernel(const __grid_constant__ Pass pass) {
  const std::int64_t word = (std::int64_t{blockIdx.x} * kBlockThreads) + threadIdx.x;
  if (word < pass.job.words()) pass(word);
}

}  // namespace

void MorphologyJob::run(CudaBackend& backend, std::span<const MorphologyJob> jobs) {
  for (const MorphologyJob& job : jobs) {
    const Tensor scratch = backend.empty({2, job.words()}, DType::kUInt64);
    const auto blocks = static_cast<unsigned>((job.words() + kBlockThreads - 1) / kBlockThreads);
    run_passes(job, scratch.data<std::uint64_t>(), [&]<class Pass>(const Pass& pass) {
      backend.launch("morphology", morphology_kernel<Pass>, {blocks, kBlockThreads}, pass);
    });
  }
}

}  // namespace voxaug::detail
