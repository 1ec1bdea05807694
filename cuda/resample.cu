#include "sample.cuh"
#include "voxaug/kernels/resample.h"

namespace voxaug::detail {

void CudaBackend::resample(std::span<const ResampleJob> jobs) {
  launch_sampling(*this, "resample", jobs, [](const ResampleJob&) { return true; });
}

}  // namespace voxaug::detail
