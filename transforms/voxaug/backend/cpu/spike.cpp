#include "voxaug/kernels/spike.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {

void SpikeJob::run(CpuBackend& backend, std::span<const SpikeJob> jobs) {
  add_spikes(backend, jobs);
}

}  // namespace voxaug::detail
