// Helpers for loops over lanes: a few independent sums that are computed side by side.

#pragma once

#include <cmath>

#include "voxaug/core/portability.h"

/// Marks a loop over lanes. The GPU keeps lanes in registers only if the loop is unrolled, and GCC
/// vectorises the loop only if it is not.
#ifdef __CUDA_ARCH__
#define VOXAUG_LANE_LOOP _Pragma("unroll")
#elif defined(__CUDACC__)
#define VOXAUG_LANE_LOOP
#else
#define VOXAUG_LANE_LOOP _Pragma("GCC unroll 1")
#endif

namespace voxaug::detail {

/// Fused on the GPU only, since a CPU without the instruction would call a slow routine.
template <class Real>
VOXAUG_HD Real multiply_add(Real a, Real b, Real c) {
#ifdef __CUDA_ARCH__
  return std::fma(a, b, c);
#else
  return (a * b) + c;
#endif
}

}  // namespace voxaug::detail
