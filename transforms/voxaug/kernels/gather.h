#pragma once

#include <cstdlib>
#include <utility>

#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// Copies a strided view to an output. Crops, flips and permutations are all in the strides.
struct GatherJob {
  VOXAUG_OPERATION(GatherJob);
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

/// Makes axis 2 the outer axis that lies closest in the source, so that a tile over the last two
/// axes is compact both where it is read and where it is written.
inline void order_axes_for_tiling(GatherJob& job) {
  const auto cost = [&](int axis) {
    const bool moves = job.output.axes[axis].extent > 1 && job.strides[axis] != 0;
    return moves ? std::abs(job.strides[axis]) : INT64_MAX;
  };
  for (int axis = 0; axis < 2; ++axis) {
    if (cost(axis) < cost(2) && (cost(axis) < cost(3) || job.output.axes[2].size == 1)) {
      std::swap(job.strides[axis], job.strides[2]);
      std::swap(job.output.axes[axis], job.output.axes[2]);
      std::swap(job.output.strides[axis], job.output.strides[2]);
      std::swap(job.output.number_strides[axis], job.output.number_strides[2]);
    }
  }
}

}  // namespace voxaug::detail
