#include "voxaug/kernels/windows.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

template <class Job>
void do_rows(const Job& job, std::int64_t first, std::int64_t end) {
  const auto [channels, planes, lines, length] = job.shape;
  job.visit([=](const auto& work) {
    for (std::int64_t row = first; row < end; ++row) {
      const auto plane = static_cast<int>(row / lines);
      JobPosition position{plane / planes, plane % planes, static_cast<int>(row % lines), 0};
      for (; position[3] < length; ++position[3]) work(position);
    }
  });
}

VOXAUG_VECTORISED void add_rows(const AddWindowJob& job, std::int64_t first, std::int64_t end) {
  do_rows(job, first, end);
}

template <class Job>
CpuBackend::Units rows_of(const Job& job) {
  return {.count = std::int64_t{job.shape[0]} * job.shape[1] * job.shape[2],
          .voxels = job.shape[3]};
}

}  // namespace

void AddWindowJob::run(CpuBackend& backend, std::span<const AddWindowJob> jobs) {
  backend.launch(jobs, rows_of<AddWindowJob>, add_rows);
}

void WindowMeanJob::run(CpuBackend& backend, std::span<const WindowMeanJob> jobs) {
  backend.launch(jobs, rows_of<WindowMeanJob>, do_rows<WindowMeanJob>);
}

}  // namespace voxaug::detail
