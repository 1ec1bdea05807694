#include "voxaug/kernels/take_rows.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {
namespace {

void copy_rows(const TakeRowsJob& job, std::int64_t first, std::int64_t end) {
  const auto* source = static_cast<const std::byte*>(job.source);
  auto* output = static_cast<std::byte*>(job.output);
  for (std::int64_t row = first; row < end; ++row) {
    std::memcpy(output + (row * job.row_bytes), source + (job.indices[row] * job.row_bytes),
                job.row_bytes);
  }
}

}  // namespace

void TakeRowsJob::run(CpuBackend& backend, std::span<const TakeRowsJob> jobs) {
  const auto divide = [](const TakeRowsJob& job) {
    return CpuBackend::Units{.count = job.rows, .voxels = job.row_bytes};
  };
  backend.launch(jobs, divide, copy_rows);
}

}  // namespace voxaug::detail
