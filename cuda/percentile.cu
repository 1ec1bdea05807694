#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/percentile.h"

namespace voxaug::detail {
namespace {

using Search = PercentileJob::Search;

constexpr int kVoxelsPerBlock = 64 * kBlockThreads;
constexpr int kWanted = PercentileJob::kWanted;
static_assert(PercentileJob::kDigits == kBlockThreads);

struct SearchPass {
  PercentileJob job;
  Search* search;
  int pass;
};

using SearchTable = JobTable<SearchPass, 64>;

__global__ void __launch_bounds__(kBlockThreads)
    count_kernel(const __grid_constant__ SearchTable table) {
  __shared__ unsigned counts[kWanted][kBlockThreads];
  const auto share = table.share();
  const auto& [job, search, pass] = share.job;
  for (auto& digits : counts) digits[threadIdx.x] = 0;
  __syncthreads();

  const auto prefix = search->prefix;
  const std::int64_t first = std::int64_t{share.block} * kVoxelsPerBlock;
  bool saw_nan = false;
  for (std::int64_t i = first + threadIdx.x; i < min(first + kVoxelsPerBlock, job.count);
       i += kBlockThreads) {
    const float value = job.source[i];
    saw_nan |= isnan(value);
    PercentileJob::count_value(value, pass, prefix, [](int wanted, unsigned digit) {
      atomicAdd(&counts[wanted][digit], 1U);
    });
  }
  __syncthreads();

  if (saw_nan) atomicAdd(&search->nans, 1);
  for (int wanted = 0; wanted < kWanted; ++wanted) {
    const unsigned count = counts[wanted][threadIdx.x];
    if (count > 0) atomicAdd(&search->counts[wanted][threadIdx.x], count);
  }
}

__global__ void __launch_bounds__(kBlockThreads)
    narrow_kernel(const __grid_constant__ SearchTable table) {
  // One thread scans the counts of a search, which is quick only in shared memory.
  __shared__ Search near;
  const auto& [job, search, pass] = table.jobs[blockIdx.x];
  for (int wanted = 0; wanted < kWanted; ++wanted) {
    near.counts[wanted][threadIdx.x] = search->counts[wanted][threadIdx.x];
    search->counts[wanted][threadIdx.x] = 0;
  }
  const auto prefix = search->prefix;
  if (threadIdx.x == 0) near.below = search->below;
  __syncthreads();
  if (threadIdx.x < kWanted) job.narrow(near, prefix, static_cast<int>(threadIdx.x));
  __syncthreads();
  if (threadIdx.x > 0) return;
  search->prefix = near.prefix;
  search->below = near.below;
  if (pass + 1 == PercentileJob::kPasses) job.finish(*search);
}

}  // namespace

void PercentileJob::run(CudaBackend& backend, std::span<const PercentileJob> jobs) {
  const Tensor scratch = backend.empty({std::ssize(jobs), sizeof(Search)}, DType::kUInt8);
  backend.zero(scratch.data(), scratch.bytes());
  for (int pass = 0; pass < PercentileJob::kPasses; ++pass) {
    const auto launch_all = [&](auto kernel, auto blocks_of) {
      auto* next = static_cast<Search*>(scratch.data());
      launch_jobs(backend, "finding percentiles", kernel, jobs,
                  [&](const PercentileJob& job, SearchPass& slot) {
                    slot = {job, next++, pass};
                    return blocks_of(job) * kBlockThreads;
                  });
    };
    launch_all(count_kernel, [](const PercentileJob& job) {
      return (job.count + kVoxelsPerBlock - 1) / kVoxelsPerBlock;
    });
    launch_all(narrow_kernel, [](const PercentileJob&) { return std::int64_t{1}; });
  }
}

}  // namespace voxaug::detail
