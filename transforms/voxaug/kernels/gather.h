#pragma once

#include <cstdlib>
#include <utility>

#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// Copies a strided view to an output. Crops, flips and permutations are all in the strides.
struct GatherJob {
  VOXAUG_OPERATION(GatherJob);
  static constexpr Target kTarget = Target::kReplaced;
  const void* source = nullptr;
  DType dtype = DType::kFloat32;
  std::array<std::int64_t, kJobRank> strides{};
  Output output;

  /// Whether reading along axis 2 is cheaper than along axis 3, which is written.
  VOXAUG_HD bool is_transposed() const {
    return output.axes[2].extent > 1 && strides[2] != 0 &&
           std::abs(strides[2]) < std::abs(strides[3]);
  }
};

/// Swaps two axes of the job's loops, which leaves its result unchanged. The output's last stride
/// must stay 1.
inline void swap_axes(GatherJob& job, int a, int b) {
  std::swap(job.strides[a], job.strides[b]);
  std::swap(job.output.axes[a], job.output.axes[b]);
  std::swap(job.output.strides[a], job.output.strides[b]);
  std::swap(job.output.number_strides[a], job.output.number_strides[b]);
}

/// Makes axis 2 the outer axis with the smallest stride in the source, so that a tile over the last
/// two axes is compact both where it is read and where it is written.
inline void order_axes_for_tiling(GatherJob& job) {
  const auto cost = [&](int axis) {
    const bool moves = job.output.axes[axis].extent > 1 && job.strides[axis] != 0;
    return moves ? std::abs(job.strides[axis]) : INT64_MAX;
  };
  for (int axis = 0; axis < 2; ++axis) {
    if (cost(axis) < cost(2) && (cost(axis) < cost(3) || job.output.axes[2].size == 1))
      swap_axes(job, axis, 2);
  }
}

}  // namespace voxaug::detail
