#pragma once

#include <cstdint>

#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Cuts several scratch arrays from one allocation.
class Arena {
 public:
  /// Calls `take_all(arena)` twice: first to measure the arrays, then to point them into the
  /// allocation that is returned.
  template <class TakeAll>
  static Tensor allocate(Backend& backend, const TakeAll& take_all) {
    Arena arena;
    take_all(arena);
    // The allocation has two axes, since one axis cannot hold 2 GiB.
    Tensor memory = backend.empty({static_cast<std::int64_t>(arena.next_ / kAlignment), kAlignment},
                                  DType::kUInt8);
    arena.next_ = reinterpret_cast<std::uintptr_t>(memory.data());
    take_all(arena);
    return memory;
  }

  template <class T>
  void take(T*& array, std::int64_t count) {
    array = reinterpret_cast<T*>(next_);
    next_ += ((count * sizeof(T)) + kAlignment - 1) / kAlignment * kAlignment;
  }

 private:
  static constexpr int kAlignment = 128;
  std::uintptr_t next_ = 0;
};

}  // namespace voxaug::detail
