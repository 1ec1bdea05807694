#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "voxaug/cuda/cuda_backend.cuh"

namespace voxaug {

inline constexpr int kBlockThreads = 256;

/// The jobs of one launch and the blocks that each owns. The table is passed as a kernel parameter,
/// so no staging buffer has to outlive the call.
template <class Job, int kCapacity>
struct JobTable {
  /// Leaves the jobs unset: they are some 30 KB, and most launches use few.
  JobTable() {}

  int size = 0;
  std::array<unsigned, kCapacity + 1> first_block{};
  union {
    std::array<Job, kCapacity> jobs;
  };

  struct Share {
    const Job& job;
    /// The block's index among the blocks of that job.
    unsigned block;
  };

  /// Finds the job that the calling block works on.
  __device__ Share share() const {
    int job = 0;
    for (int end = size; end - job > 1;) {
      const int middle = (job + end) / 2;
      (first_block[middle] <= blockIdx.x ? job : end) = middle;
    }
    return {jobs[job], blockIdx.x - first_block[job]};
  }
};

/// Runs `jobs` in as few launches as they fit in. `prepare(job)` returns how many threads a job
/// needs. If the table's `Slot` type is not the job type, `prepare(job, slot)` is called instead,
/// and also fills the slot.
template <class Slot, int kCapacity, class Jobs, class Prepare>
void launch_jobs(CudaBackend& backend, const char* name, void (*kernel)(JobTable<Slot, kCapacity>),
                 const Jobs& jobs, Prepare prepare, std::size_t shared_bytes = 0) {
  static_assert(sizeof(JobTable<Slot, kCapacity>) <= 32764, "past the limit on kernel parameters");
  constexpr std::int64_t kMostThreads = std::int64_t{1} << 32;
  static_assert(kCapacity * (kMostThreads / kBlockThreads) < INT32_MAX, "past the limit on blocks");

  JobTable<Slot, kCapacity> table;
  const auto launch = [&] {
    if (table.size > 0)
      backend.launch(name, kernel, {table.first_block[table.size], kBlockThreads, shared_bytes},
                     table);
    table.size = 0;
  };
  for (const auto& job : jobs) {
    std::int64_t threads = 0;
    if constexpr (std::is_same_v<Slot, typename Jobs::value_type>) {
      threads = prepare(table.jobs[table.size] = job);
    } else {
      threads = prepare(job, table.jobs[table.size]);
    }
    if (threads == 0) continue;
    if (threads > kMostThreads - kBlockThreads)
      detail::fail(ErrorKind::kMemory, "an array is too large for ", name, " on the GPU");
    const auto blocks = static_cast<unsigned>((threads + kBlockThreads - 1) / kBlockThreads);
    table.first_block[table.size + 1] = table.first_block[table.size] + blocks;
    if (++table.size == kCapacity) launch();
  }
  launch();
}

namespace detail {

/// The images and labels of 16 patches. A launch copies its whole table, used or not, so the
/// busiest kernels have a second form with a table for part of a batch.
inline constexpr int kBatchJobs = 32;

/// Fast division on the GPU by a number that the host knows, done as a multiplication.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::int64_t divisor)
      : divisor_(static_cast<unsigned>(divisor)),
        reciprocal_(divisor > 1 ? (UINT64_MAX / divisor) + 1 : 0) {}

  /// Returns the remainder and leaves the quotient in `number`.
  __device__ int split(unsigned& number) const {
    const unsigned quotient =
        reciprocal_ == 0 ? number : static_cast<unsigned>(__umul64hi(reciprocal_, number));
    const unsigned remainder = number - (quotient * divisor_);
    number = quotient;
    return static_cast<int>(remainder);
  }

 private:
  unsigned divisor_ = 1;
  std::uint64_t reciprocal_ = 0;
};

}  // namespace detail
}  // namespace voxaug
