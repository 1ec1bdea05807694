#include "voxaug/kernels/absorb.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {

void AbsorbJob::run(CpuBackend& backend, std::span<const AbsorbJob> jobs) { absorb(backend, jobs); }

}  // namespace voxaug::detail
