#include "pass.cuh"
#include "voxaug/kernels/spike.h"

namespace voxaug::detail {
namespace {

__global__ void __launch_bounds__(kBlockThreads)
    amplitude_kernel(const __grid_constant__ JobTable<Spiking, 32> table) {
  __shared__ Spiking::Parts parts;
  table.jobs[blockIdx.x].find_amplitude(parts, [](int count, const auto& work) {
    for (int i = static_cast<int>(threadIdx.x); i < count; i += kBlockThreads) work(i);
    __syncthreads();
  });
}

}  // namespace

void SpikeJob::run(CudaBackend& backend, std::span<const SpikeJob> jobs) {
  add_spikes(backend, jobs, [&](const std::vector<Spiking>& all) {
    launch_jobs(backend, "a spike", amplitude_kernel, all,
                [](const Spiking&) { return kBlockThreads; });
  });
}

}  // namespace voxaug::detail
