#include "voxaug/kernels/resize_label.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void ResizeLabelJob::run(CpuBackend& backend, std::span<const ResizeLabelJob> jobs) {
  for (const ResizeLabelJob& job : jobs) {
    backend.launch_rows({job.shape[0], job.shape[1], job.shape[2]}, [&](int x, int y) {
      for (int z = 0; z < job.shape[2]; ++z) job.resize({x, y, z});
    });
  }
}

}  // namespace voxaug::detail
