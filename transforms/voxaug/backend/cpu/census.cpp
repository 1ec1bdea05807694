#include "voxaug/kernels/census.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {

void CensusJob::run(CpuBackend& backend, std::span<const CensusJob> jobs) {
  run_pass(backend, "counting classes", jobs);
}

}  // namespace voxaug::detail
