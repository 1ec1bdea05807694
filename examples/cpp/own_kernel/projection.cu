#include <voxaug/cuda/job_table.cuh>

#include "projection.h"

namespace {

__global__ void projection_kernel(
    const __grid_constant__ voxaug::JobTable<ProjectionJob, 32> table) {
  const auto [job, block] = table.share();
  const std::int64_t row = (std::int64_t{block} * voxaug::kBlockThreads) + threadIdx.x;
  if (row < job.rows) job.project(row);
}

}  // namespace

void ProjectionJob::run(voxaug::CudaBackend& backend, std::span<const ProjectionJob> jobs) {
  voxaug::launch_jobs(backend, "projection", projection_kernel, jobs,
                      [](const ProjectionJob& job) { return job.rows; });
}
