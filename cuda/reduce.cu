#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/reduce.h"

namespace voxaug::detail {
namespace {

static_assert(ReduceJob::kLanes == kBlockThreads);

struct Reduction {
  ReduceJob job;
  Moments<>* chunks;
};

using ReduceTable = JobTable<Reduction, 64>;

/// Merges the moments of a block's threads. Only the first thread gets the full result.
__device__ Moments<> merge_lanes(Moments<> own) {
  __shared__ Moments<> lanes[kBlockThreads];
  for (unsigned half = kBlockThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) lanes[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < half) own.merge(lanes[threadIdx.x + half]);
  }
  return own;
}

__global__ void __launch_bounds__(kBlockThreads)
    chunk_kernel(const __grid_constant__ ReduceTable table) {
  const auto share = table.share();
  const ReduceJob& job = share.job.job;
  const std::int64_t first = std::int64_t{share.block} * ReduceJob::kChunk;
  const auto count = static_cast<int>(min(std::int64_t{ReduceJob::kChunk}, job.count - first));
  const double pivot = job.pivot();
  Moments<> own = no_moments();
  job.visit([&](const auto* values) {
#pragma unroll 8
    for (int i = static_cast<int>(threadIdx.x); i < count; i += kBlockThreads)
      own.merge(ReduceJob::moments_of(values[first + i], pivot, job.skips_zeros));
  });
  own = merge_lanes(own);
  if (threadIdx.x == 0) share.job.chunks[share.block] = own;
}

__global__ void __launch_bounds__(kBlockThreads)
    finish_kernel(const __grid_constant__ ReduceTable table) {
  const Reduction& reduction = table.jobs[blockIdx.x];
  Moments<> own = no_moments();
  for (std::int64_t i = threadIdx.x; i < reduction.job.chunks(); i += kBlockThreads)
    own.merge(reduction.chunks[i]);
  own = merge_lanes(own);
  if (threadIdx.x == 0) reduction.job.finish(own);
}

}  // namespace

void ReduceJob::run(CudaBackend& backend, std::span<const ReduceJob> jobs) {
  std::int64_t chunks = 0;
  for (const ReduceJob& job : jobs) chunks += job.chunks();
  const Tensor scratch =
      backend.empty({chunks, sizeof(Moments<>) / sizeof(double)}, DType::kFloat64);
  const auto launch_all = [&](auto kernel, auto blocks_of) {
    auto* next = static_cast<Moments<>*>(scratch.data());
    launch_jobs(backend, "reduce", kernel, jobs, [&](const ReduceJob& job, Reduction& slot) {
      slot = {job, next};
      next += job.chunks();
      return blocks_of(job) * kBlockThreads;
    });
  };
  launch_all(chunk_kernel, [](const ReduceJob& job) { return job.chunks(); });
  launch_all(finish_kernel, [](const ReduceJob&) { return std::int64_t{1}; });
}

}  // namespace voxaug::detail
