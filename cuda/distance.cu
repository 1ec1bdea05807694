#include "pass.cuh"
#include "voxaug/kernels/distance.h"

namespace voxaug::detail {
namespace {

/// A job and its scratch: a `Parabola` for each voxel, followed by a squared distance for each.
struct DistanceScratch {
  DistanceJob job;
  float* memory;
};

/// A thread takes a line. The stacks of neighbouring lines lie side by side.
template <int kAxis>
struct DistancePass {
  DistanceScratch scratch;

  __host__ __device__ std::int64_t count() const {
    return DistanceLines<kAxis>{scratch.job, nullptr}.count();
  }
  __device__ void operator()(std::int64_t line) const {
    const auto& [job, memory] = scratch;
    DistanceLines<kAxis>{job, memory + (2 * job.voxels())}.work(
        line, reinterpret_cast<Parabola*>(memory) + line, count());
  }
};

/// A faster `DistanceLines<2>`. A warp takes a row, and finds the nearest zeros with ballots.
__global__ void __launch_bounds__(kBlockThreads)
    row_distances_kernel(const __grid_constant__ JobTable<DistanceScratch, 32> table) {
  const auto share = table.share();
  const auto& [job, memory] = share.job;
  const int length = job.shape[2];
  const std::int64_t start =
      ((std::int64_t{share.block} * kBlockThreads) + threadIdx.x) / kWarpLanes * length;
  if (start >= job.voxels()) return;
  const unsigned lane = threadIdx.x % kWarpLanes;
  const auto zeros_from = [&](int first) {
    return __ballot_sync(~0U, first + lane < length && !job.mask[start + first + lane]);
  };
  // The last zero before these 32 voxels, and the first after them: -1 and `length` if there is
  // none.
  int before = -1;
  int after = -1;
  for (int first = 0; first < length; first += kWarpLanes) {
    const unsigned zeros = zeros_from(first);
    for (int next = first + kWarpLanes; after < first + kWarpLanes && after < length;
         next += kWarpLanes) {
      const unsigned later = next < length ? zeros_from(next) : 0;
      if (later != 0 || next >= length) after = later != 0 ? next + __ffs(later) - 1 : length;
    }
    const int at = first + static_cast<int>(lane);
    const int left = zeros << (kWarpLanes - 1 - lane) != 0
                         ? at - __clz(zeros << (kWarpLanes - 1 - lane))
                         : before;
    const int right = zeros >> lane != 0 ? at + __ffs(zeros >> lane) - 1 : after;
    const int steps =
        min(left < 0 ? INT32_MAX : at - left, right == length ? INT32_MAX : right - at);
    const float distance = job.spacing[2] * static_cast<float>(steps);
    if (at < length)
      memory[(2 * job.voxels()) + start + at] =
          steps == INT32_MAX ? DistanceLines<2>::kFar : distance * distance;
    if (zeros != 0) before = first + (kWarpLanes - 1) - __clz(zeros);
  }
}

}  // namespace

void DistanceJob::run(CudaBackend& backend, std::span<const DistanceJob> jobs) {
  in_groups(
      jobs, [](const DistanceJob& job) { return job.voxels(); },
      [&](auto group) {
        std::vector<DistanceScratch> all;
        const Tensor scratch = share_scratch<float>(
            backend, group, [](const DistanceJob& job) { return 3 * job.voxels(); },
            [&](const DistanceJob& job, float* memory) { all.push_back({job, memory}); });
        launch_jobs(backend, "a distance transform", row_distances_kernel, all,
                    [](const DistanceScratch& one) {
                      return kWarpLanes * (one.job.voxels() / one.job.shape[2]);
                    });
        run_pass_of<DistancePass<1>>(backend, "a distance transform", all);
        run_pass_of<DistancePass<0>>(backend, "a distance transform", all);
      });
}

}  // namespace voxaug::detail
