#include "sample.cuh"
#include "voxaug/kernels/resample.h"

namespace voxaug::detail {

void ResampleJob::run(CudaBackend& backend, std::span<const ResampleJob> jobs) {
  launch_sampling(backend, "resample", jobs, [](const ResampleJob&) { return true; });
}

}  // namespace voxaug::detail
