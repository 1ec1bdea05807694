#pragma once

#include <atomic>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// An int that other threads use too.
struct SharedInt {
  int& value;

#ifdef __CUDA_ARCH__
  VOXAUG_HD int load() const { return static_cast<volatile int&>(value); }
  VOXAUG_HD void store(int next) const { static_cast<volatile int&>(value) = next; }
  VOXAUG_HD void add(int more) const { atomicAdd(&value, more); }
  VOXAUG_HD bool replace(int expected, int next) const {
    return atomicCAS(&value, expected, next) == expected;
  }
#else
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  VOXAUG_HD int load() const { return std::atomic_ref(value).load(kRelaxed); }
  VOXAUG_HD void store(int next) const { std::atomic_ref(value).store(next, kRelaxed); }
  VOXAUG_HD void add(int more) const { std::atomic_ref(value).fetch_add(more, kRelaxed); }
  VOXAUG_HD bool replace(int expected, int next) const {
    return std::atomic_ref(value).compare_exchange_strong(expected, next, kRelaxed);
  }
#endif
};

}  // namespace voxaug::detail
