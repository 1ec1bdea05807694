#pragma once

#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// The `2 * radius + 1` weights along one axis. Null weights leave the axis unchanged.
struct Kernel {
  /// Aligned to 8 bytes, like all of a queue's tables.
  const float* weights = nullptr;
  int radius = 0;
};

/// Correlates a contiguous (channel, x, y, z) array with a kernel along x, then y, then z. Each sum
/// runs from the first weight to the last, in float32. At least one axis has a kernel.
struct FilterJob {
  VOXAUG_OPERATION(FilterJob);
  const float* source = nullptr;
  float* target = nullptr;
  std::array<int, kJobRank> shape{1, 1, 1, 1};
  std::array<Kernel, 3> kernels;
  /// `kConstant` pads with zeros.
  Boundary boundary = Boundary::kConstant;
};

}  // namespace voxaug::detail
