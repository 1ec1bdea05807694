#include "pass.cuh"
#include "voxaug/kernels/distance.h"

namespace voxaug::detail {
namespace {

/// A parabola for each voxel, and then a square.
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

}  // namespace

void DistanceJob::run(CudaBackend& backend, std::span<const DistanceJob> jobs) {
  in_groups(
      jobs, [](const DistanceJob& job) { return job.voxels(); },
      [&](auto group) {
        std::vector<DistanceScratch> all;
        const Tensor scratch = share_scratch<float>(
            backend, group, [](const DistanceJob& job) { return 3 * job.voxels(); },
            [&](const DistanceJob& job, float* memory) { all.push_back({job, memory}); });
        run_pass_of<DistancePass<2>>(backend, "a distance transform", all);
        run_pass_of<DistancePass<1>>(backend, "a distance transform", all);
        run_pass_of<DistancePass<0>>(backend, "a distance transform", all);
      });
}

}  // namespace voxaug::detail
