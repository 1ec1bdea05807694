#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/windows.h"

namespace voxaug::detail {
namespace {

/// A thread takes all channels of a voxel.
template <class Job>
__global__ void __launch_bounds__(kBlockThreads)
    windows_kernel(const __grid_constant__ JobTable<Job, 16> table) {
  const auto share = table.share();
  const JobPosition shape = share.job.shape;
  const unsigned voxel = (share.block * kBlockThreads) + threadIdx.x;
  const unsigned row = voxel / shape[3];
  JobPosition position{0, static_cast<int>(row / shape[2]), static_cast<int>(row % shape[2]),
                       static_cast<int>(voxel % shape[3])};
  if (position[1] >= shape[1]) return;
  share.job.visit([&](const auto& work) {
    for (; position[0] < shape[0]; ++position[0]) work(position);
  });
}

template <class Job>
void launch_over_voxels(CudaBackend& backend, const char* name, std::span<const Job> jobs) {
  launch_jobs(backend, name, windows_kernel<Job>, jobs, [](const Job& job) {
    return std::int64_t{job.shape[1]} * job.shape[2] * job.shape[3];
  });
}

}  // namespace

void AddWindowJob::run(CudaBackend& backend, std::span<const AddWindowJob> jobs) {
  launch_over_voxels(backend, "adding a window", jobs);
}

void WindowMeanJob::run(CudaBackend& backend, std::span<const WindowMeanJob> jobs) {
  launch_over_voxels(backend, "the mean of windows", jobs);
}

}  // namespace voxaug::detail
