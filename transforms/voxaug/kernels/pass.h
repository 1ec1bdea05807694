// A pass is a loop over independent pieces of work, written once for both backends. It is a struct
// of one of two kinds:
//
//   `count()` and `operator()(i)`, for work that is done one item at a time;
//   `rows()` and `work<kMost>(row, first, count)`, for work along rows. The CPU gives it up to
//   `kMost` neighbours, and vectorises its loops over them. A GPU thread gives it one.
//
// `run_pass(backend, name, passes)` runs several in one launch. backend/cpu/pass.h and
// cuda/pass.cuh define it.

#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "voxaug/core/dtype.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// The work of a pass along rows: `count` rows of `length` positions.
struct Rows {
  std::int64_t count = 1;
  int length = 1;
  /// About how many values one position reads.
  std::int64_t cost = 1;
};

/// Constructs a `Pass` from each of `items`, usually jobs with their scratch, and runs them all.
template <class Pass, class Backend, class Item>
void run_pass_of(Backend& backend, const char* name, const std::vector<Item>& items) {
  std::vector<Pass> passes;
  passes.reserve(items.size());
  for (const Item& item : items) passes.push_back({item});
  run_pass(backend, name, std::span<const Pass>(passes));
}

/// Calls `run(some jobs)` for groups that are large enough to fill a GPU, so that not all of them
/// take scratch at once.
template <class Job, class VoxelsOf, class Run>
void in_groups(std::span<const Job> jobs, VoxelsOf voxels_of, Run run) {
  constexpr std::int64_t kVoxelsAtOnce = 1 << 25;
  for (std::size_t count = 0; !jobs.empty(); jobs = jobs.subspan(std::exchange(count, 0))) {
    for (std::int64_t voxels = 0; count < jobs.size() && voxels < kVoxelsAtOnce; ++count)
      voxels += voxels_of(jobs[count]);
    run(jobs.first(count));
  }
}

/// One allocation with `size_of(job)` elements for each job. Calls `give(job, its elements)`.
template <class Element, class Backend, class Job, class SizeOf, class Give>
auto share_scratch(Backend& backend, std::span<const Job> jobs, SizeOf size_of, Give give) {
  std::int64_t total = 0;
  for (const Job& job : jobs) total += size_of(job);
  auto scratch = backend.empty({total, sizeof(Element)}, DType::kUInt8);
  auto* next = static_cast<Element*>(scratch.data());
  for (const Job& job : jobs) {
    give(job, next);
    next += size_of(job);
  }
  return scratch;
}

}  // namespace voxaug::detail
