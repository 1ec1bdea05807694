#pragma once

#include <atomic>
#include <cmath>

#include "voxaug/kernels/program.h"

namespace voxaug::detail {

/// Whether `value` passes a check instruction. NaN always fails. Every check must let zero pass,
/// since a flag that holds zero means no failure.
template <class Real>
VOXAUG_HD bool passes_check(Op op, Real value, Real scale, Real offset) {
  const Real whole = std::trunc(value);
  // Without short circuits, a loop over these is vectorised.
  // NOLINTBEGIN(readability-implicit-bool-conversion)
  const bool in_range = (whole >= scale) & (value < offset);
  const bool is_class = ((whole == value) & (value >= 0) & (value < offset)) | (value == scale);
  return ((op == Op::kCheckRange) & in_range) | ((op == Op::kCheckClass) & is_class) |
         ((op == Op::kCheckWhole) & (whole == value));
  // NOLINTEND(readability-implicit-bool-conversion)
}

/// Stores a value that failed a check where the host will see it. If several fail, any one is kept.
VOXAUG_HD void raise_flag(double* flag, double value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile double*>(flag) = value;
#else
  std::atomic_ref(*flag).store(value, std::memory_order_relaxed);
#endif
}

}  // namespace voxaug::detail
