#include "pass.cuh"
#include "voxaug/kernels/label_reach.h"

namespace voxaug::detail {

void ReachJob::run(CudaBackend& backend, std::span<const ReachJob> jobs) {
  run_pass(backend, "morphology", jobs);
}

}  // namespace voxaug::detail
