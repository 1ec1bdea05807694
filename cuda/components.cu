#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/components.h"

namespace voxaug::detail {
namespace {

template <class Work, ComponentsPass kPass>
__global__ void __launch_bounds__(kBlockThreads)
    components_kernel(const __grid_constant__ Work components, unsigned voxels, unsigned length) {
  const unsigned voxel = (blockIdx.x * kBlockThreads) + threadIdx.x;
  if (voxel >= voxels) return;
  components.template work<kPass>(static_cast<int>(voxel), static_cast<int>(voxel % length));
}

}  // namespace

void ComponentsJob::run(CudaBackend& backend, std::span<const ComponentsJob> jobs) {
  for (const ComponentsJob& job : jobs) {
    const Tensor scratch =
        backend.empty({ComponentsJob::kScratchIntsPerVoxel, job.voxels()}, DType::kInt32);
    const auto voxels = static_cast<unsigned>(job.voxels());
    const CudaBackend::Shape shape{(voxels + kBlockThreads - 1) / kBlockThreads, kBlockThreads};
    run_passes(job, scratch.data<int>(), [&]<class Work, class Pass>(const Work& components, Pass) {
      backend.launch("connected components", components_kernel<Work, Pass::value>, shape,
                     components, voxels, static_cast<unsigned>(job.shape[2]));
    });
  }
}

}  // namespace voxaug::detail
