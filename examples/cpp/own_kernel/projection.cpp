#include "projection.h"

#include <voxaug/backend/cpu/cpu_backend.h>

void ProjectionJob::run(voxaug::CpuBackend& backend, std::span<const ProjectionJob> jobs) {
  const auto divide = [](const ProjectionJob& job) {
    return voxaug::CpuBackend::Units{.count = job.rows, .voxels = job.length};
  };
  backend.launch(jobs, divide, [](const ProjectionJob& job, std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) job.project(row);
  });
}
