#include "voxaug/kernels/median.h"

#include "voxaug/backend/cpu/pass.h"

namespace voxaug::detail {
namespace {

VOXAUG_VECTORISED void find_medians_of_row(const MedianJob& job, std::int64_t row) {
  // A compiler unrolls a loop over fewer lanes, and then fails to vectorise it.
  constexpr int kLanes = 32;
  const int length = job.shape[2];
  if (length < kLanes) {
    for (int z = 0; z < length; ++z) find_medians<1>(job, row, z);
    return;
  }
  for (int z = 0; z < length; z += kLanes)
    find_medians<kLanes>(job, row, std::min(z, length - kLanes));
}

}  // namespace

void MedianJob::run(CpuBackend& backend, std::span<const MedianJob> jobs) {
  const auto divide = [](const MedianJob& job) {
    const std::int64_t values = std::int64_t{job.box[0]} * job.box[1] * job.box[2];
    return CpuBackend::Units{.count = job.rows(), .voxels = job.shape[2] * values};
  };
  const std::vector<MedianJob> rest = find_small_medians(backend, jobs);
  if (rest.empty()) return;
  backend.launch(rest, divide, [](const MedianJob& job, std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) find_medians_of_row(job, row);
  });
}

}  // namespace voxaug::detail
