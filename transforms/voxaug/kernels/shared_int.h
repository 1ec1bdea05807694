#pragma once

#include <atomic>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

/// The type of CUDA's atomics of 64 bits.
using Count = unsigned long long;  // NOLINT(*-runtime-int)

/// Relaxed atomic access to an int or a `Count`, on the host or the GPU.
template <class Int>
struct Shared {
  Int& value;

#ifdef __CUDA_ARCH__
  VOXAUG_HD Int load() const { return static_cast<volatile Int&>(value); }
  /// Quicker than `load`, but it may give a stale value.
  VOXAUG_HD Int load_cached() const { return __ldca(&value); }
  VOXAUG_HD void store(Int next) const { static_cast<volatile Int&>(value) = next; }
  VOXAUG_HD void add(Int more) const { atomicAdd(&value, more); }
  VOXAUG_HD bool replace(Int expected, Int next) const {
    return atomicCAS(&value, expected, next) == expected;
  }
  VOXAUG_HD void raise_to(Int least) const {
    if (load_cached() < least) atomicMax(&value, least);
  }
#else
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  VOXAUG_HD Int load() const { return std::atomic_ref(value).load(kRelaxed); }
  VOXAUG_HD Int load_cached() const { return load(); }
  VOXAUG_HD void store(Int next) const { std::atomic_ref(value).store(next, kRelaxed); }
  VOXAUG_HD void add(Int more) const { std::atomic_ref(value).fetch_add(more, kRelaxed); }
  VOXAUG_HD bool replace(Int expected, Int next) const {
    return std::atomic_ref(value).compare_exchange_strong(expected, next, kRelaxed);
  }
  VOXAUG_HD void raise_to(Int least) const {
    for (Int seen = load(); seen < least && !replace(seen, least);) seen = load();
  }
#endif
};

using SharedInt = Shared<int>;
using SharedCount = Shared<Count>;

}  // namespace voxaug::detail
