#include "voxaug/kernels/label_reach.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {

void ReachJob::run(CpuBackend& backend, std::span<const ReachJob> jobs) {
  run_pass(backend, "morphology", jobs);
}

}  // namespace voxaug::detail
