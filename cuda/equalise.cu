#include "pass.cuh"
#include "voxaug/kernels/equalise.h"

namespace voxaug::detail {
namespace {

constexpr int kValuesInBlock = 32 * kBlockThreads;

struct Histogram {
  EqualiseJob job;
  Count* counts;
};

/// A block counts the first bins in shared memory, and any others straight into the result.
__global__ void __launch_bounds__(kBlockThreads)
    histogram_kernel(const __grid_constant__ JobTable<Histogram, 32> table) {
  constexpr int kNearBins = 4096;
  __shared__ unsigned near[kNearBins];
  const auto share = table.share();
  const EqualiseJob& job = share.job.job;
  Count* counts = share.job.counts;
  const int near_bins = min(job.bins, kNearBins);
  for (int bin = threadIdx.x; bin < near_bins; bin += kBlockThreads) near[bin] = 0;
  __syncthreads();
  const std::int64_t first = std::int64_t{share.block} * kValuesInBlock;
  job.tally(
      first + threadIdx.x, min(first + kValuesInBlock, job.count), kBlockThreads,
      [&](int bin) { bin < kNearBins ? atomicAdd(&near[bin], 1U) : atomicAdd(&counts[bin], 1); });
  __syncthreads();
  for (int bin = threadIdx.x; bin < near_bins; bin += kBlockThreads) {
    if (near[bin] > 0) atomicAdd(&counts[bin], near[bin]);
  }
}

struct MakeCurve : Histogram {
  __host__ __device__ static std::int64_t count() { return 1; }
  __device__ void operator()(std::int64_t /*only*/) const { job.finish(counts); }
};

}  // namespace

void EqualiseJob::run(CudaBackend& backend, std::span<const EqualiseJob> jobs) {
  std::vector<Histogram> all;
  const Tensor scratch = share_scratch<Count>(
      backend, jobs, [](const EqualiseJob& job) { return job.bins; },
      [&](const EqualiseJob& job, Count* counts) { all.push_back({job, counts}); });
  backend.zero(scratch.data(), scratch.bytes());
  launch_jobs(backend, "a histogram", histogram_kernel, all, [](const Histogram& histogram) {
    return (histogram.job.count + kValuesInBlock - 1) / kValuesInBlock * kBlockThreads;
  });
  run_pass_of<MakeCurve>(backend, "a histogram", all);
}

}  // namespace voxaug::detail
