#include "pass.cuh"
#include "voxaug/kernels/absorb.h"

namespace voxaug::detail {

void AbsorbJob::run(CudaBackend& backend, std::span<const AbsorbJob> jobs) {
  absorb(backend, jobs);
}

}  // namespace voxaug::detail
