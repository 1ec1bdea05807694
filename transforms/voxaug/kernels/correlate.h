#pragma once

#include <array>

#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

/// Gives each voxel of one channel a weighted sum of source voxels around it, in float32 and in the
/// order of the taps.
struct CorrelateJob {
  VOXAUG_OPERATION(CorrelateJob);
  static constexpr Target kTarget = Target::kReplaced;

  struct Tap {
    /// The offset in elements from the first voxel of the kernel's box. It may reach another
    /// channel.
    std::int64_t offset;
    float weight;
  };

  /// Padded, so that every tap lies inside.
  const float* source = nullptr;
  /// The strides of the source's first two spatial axes. The last axis has stride 1.
  std::array<std::int64_t, 2> strides{};
  /// Contiguous.
  float* target = nullptr;
  std::array<int, 3> shape{1, 1, 1};
  const Tap* taps = nullptr;
  int tap_count = 0;

  VOXAUG_HD Rows rows() const {
    return {std::int64_t{shape[0]} * shape[1], shape[2], tap_count + 1};
  }

  template <int kMost>
  VOXAUG_HD void work(std::int64_t row, int first, int count) const {
    const float* corner =
        source + (row / shape[1] * strides[0]) + (row % shape[1] * strides[1]) + first;
    std::array<float, kMost> sums{};
    VOXAUG_UNROLL_BY_16
    for (int k = 0; k < tap_count; ++k) {
      const auto [offset, weight] = taps[k];
      for (int i = 0; i < count; ++i) sums[i] += weight * corner[offset + i];
    }
    for (int i = 0; i < count; ++i) target[(row * shape[2]) + first + i] = sums[i];
  }
};

}  // namespace voxaug::detail
