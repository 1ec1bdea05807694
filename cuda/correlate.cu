#include "pass.cuh"
#include "voxaug/kernels/correlate.h"

namespace voxaug::detail {

void CorrelateJob::run(CudaBackend& backend, std::span<const CorrelateJob> jobs) {
  run_pass(backend, "a convolution", jobs);
}

}  // namespace voxaug::detail
