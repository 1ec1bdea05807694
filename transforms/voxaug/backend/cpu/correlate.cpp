#include "voxaug/kernels/correlate.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {

void CorrelateJob::run(CpuBackend& backend, std::span<const CorrelateJob> jobs) {
  run_pass(backend, "a convolution", jobs);
}

}  // namespace voxaug::detail
