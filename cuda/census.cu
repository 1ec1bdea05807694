#include "pass.cuh"
#include "voxaug/kernels/census.h"

namespace voxaug::detail {

void CensusJob::run(CudaBackend& backend, std::span<const CensusJob> jobs) {
  run_pass(backend, "counting classes", jobs);
}

}  // namespace voxaug::detail
