#pragma once

#include <cstdint>

#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// A thread writes neighbouring voxels four at a time, in one store where they are aligned.
inline constexpr int kQuad = 4;

__host__ __device__ constexpr int quads_in(int length) { return (length + kQuad - 1) / kQuad; }

template <class T>
using Unsigned = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// Writes the first `count` of four values.
template <class T, class Lane>
__device__ __forceinline__ void store_quad(T* to, const Lane* values, int count) {
  struct alignas(sizeof(T) < 8 ? kQuad * sizeof(T) : 16) Quad {
    T element[kQuad];
  } quad;
#pragma unroll
  for (int i = 0; i < kQuad; ++i) quad.element[i] = from_lane<T>(values[i]);
  if (count >= kQuad && reinterpret_cast<std::uintptr_t>(to) % alignof(Quad) == 0) {
    *reinterpret_cast<Quad*>(to) = quad;
    return;
  }
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
    if (i < count) to[i] = quad.element[i];
  }
}

}  // namespace voxaug::detail
