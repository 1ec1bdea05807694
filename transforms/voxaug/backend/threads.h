#pragma once

#include <cstdint>
#include <functional>

namespace voxaug {

/// Sets how many threads the CPU backend uses, for the whole process. Results never depend on it.
void set_num_threads(int count);

/// By default `OMP_NUM_THREADS`, or else the number of cores that the process may run on.
int num_threads();

namespace detail {

/// Calls `task(0)` to `task(count - 1)` on the pool and the calling thread, and rethrows the first
/// exception. If the pool is busy with another caller, the calling thread runs all the tasks.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

}  // namespace detail
}  // namespace voxaug
