#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/resize_label.h"

namespace voxaug::detail {
namespace {

__global__ void __launch_bounds__(kBlockThreads)
    resize_label_kernel(const __grid_constant__ JobTable<ResizeLabelJob, 1> table) {
  const auto share = table.share();
  const Position shape = share.job.shape;
  const std::int64_t voxel = (std::int64_t{share.block} * kBlockThreads) + threadIdx.x;
  const std::int64_t row = voxel / shape[2];
  const Position position{static_cast<int>(row / shape[1]), static_cast<int>(row % shape[1]),
                          static_cast<int>(voxel % shape[2])};
  if (position[0] < shape[0]) share.job.resize(position);
}

}  // namespace

void ResizeLabelJob::run(CudaBackend& backend, std::span<const ResizeLabelJob> jobs) {
  launch_jobs(backend, "resizing a label", resize_label_kernel, jobs, [](const auto& job) {
    return std::int64_t{job.shape[0]} * job.shape[1] * job.shape[2];
  });
}

}  // namespace voxaug::detail
