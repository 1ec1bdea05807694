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

template <class T>
struct alignas(sizeof(T) < 8 ? kQuad * sizeof(T) : 16) Quad {
  T element[kQuad];

  static __device__ bool fits(const T* place, int count) {
    return count >= kQuad && reinterpret_cast<std::uintptr_t>(place) % alignof(Quad) == 0;
  }
};

/// Reads the first `count` of four values that lie `stride` apart.
template <class T>
__device__ __forceinline__ void load_quad(const T* from, std::int64_t stride, T* values,
                                          int count) {
  if (stride == 1 && Quad<T>::fits(from, count)) {
    const Quad<T> quad = *reinterpret_cast<const Quad<T>*>(from);
#pragma unroll
    for (int i = 0; i < kQuad; ++i) values[i] = quad.element[i];
    return;
  }
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
    if (i < count) values[i] = from[i * stride];
  }
}

/// Writes the first `count` of four values.
template <class T, class Lane>
__device__ __forceinline__ void store_quad(T* to, const Lane* values, int count) {
  Quad<T> quad;
#pragma unroll
  for (int i = 0; i < kQuad; ++i) quad.element[i] = from_lane<T>(values[i]);
  if (Quad<T>::fits(to, count)) {
    *reinterpret_cast<Quad<T>*>(to) = quad;
    return;
  }
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
    if (i < count) to[i] = quad.element[i];
  }
}

}  // namespace voxaug::detail
