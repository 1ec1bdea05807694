#include "pass.cuh"
#include "voxaug/kernels/spike.h"

namespace voxaug::detail {

void SpikeJob::run(CudaBackend& backend, std::span<const SpikeJob> jobs) {
  add_spikes(backend, jobs);
}

}  // namespace voxaug::detail
