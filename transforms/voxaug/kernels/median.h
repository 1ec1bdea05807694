#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "voxaug/core/portability.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Gives each voxel the median of a box: the upper one of an even count, and NaN if any is NaN.
struct MedianJob {
  VOXAUG_OPERATION(MedianJob);

  /// Contiguous (channel, x, y, z). The source is padded, and so longer by `box - 1` on each axis.
  const float* source = nullptr;
  float* target = nullptr;
  std::int64_t channels = 1;
  std::array<int, 3> shape{1, 1, 1};
  std::array<int, 3> box{1, 1, 1};

  VOXAUG_HD std::int64_t rows() const { return channels * shape[0] * shape[1]; }
  VOXAUG_HD std::int64_t padded(int axis) const { return shape[axis] + box[axis] - 1; }
};

/// Does `kLanes` neighbours in a row of the target, from `z` on.
///
/// Two values of the box enclose the median. Each pass counts the values up to their middle, and
/// moves one of the two to the nearest value on the median's side. Nothing is sorted or stored.
template <int kLanes>
VOXAUG_HD void find_medians(const MedianJob& job, std::int64_t row, int z) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  using Lanes = std::array<float, kLanes>;

  const std::int64_t plane = row / job.shape[1];
  const std::int64_t first_plane = plane + (plane / job.shape[0] * (job.box[0] - 1));
  const float* corner =
      job.source + (((first_plane * job.padded(1)) + (row % job.shape[1])) * job.padded(2)) + z;
  const auto for_each_value = [&](auto visit) {
    for (int x = 0; x < job.box[0]; ++x) {
      for (int y = 0; y < job.box[1]; ++y) {
        const float* values = corner + (((x * job.padded(1)) + y) * job.padded(2));
        for (int k = 0; k < job.box[2]; ++k) {
          for (int lane = 0; lane < kLanes; ++lane) visit(lane, values[k + lane]);
        }
      }
    }
  };

  Lanes low;
  Lanes high;
  for (int lane = 0; lane < kLanes; ++lane) low[lane] = high[lane] = corner[lane];
  for_each_value([&](int lane, float value) {
    low[lane] = value < low[lane] || value != value ? value : low[lane];
    high[lane] = value > high[lane] ? value : high[lane];
  });

  const int rank = job.box[0] * job.box[1] * job.box[2] / 2;
  for (;;) {
    int open = 0;
    Lanes pivot;
    Lanes below;
    Lanes above;
    std::array<int, kLanes> count{};
    for (int lane = 0; lane < kLanes; ++lane) {
      open += low[lane] < high[lane] ? 1 : 0;
      const float middle = (low[lane] / 2) + (high[lane] / 2);
      pivot[lane] = middle > low[lane] && middle < high[lane] ? middle : low[lane];
      below[lane] = -kInfinity;
      above[lane] = kInfinity;
    }
    if (open == 0) break;
    for_each_value([&](int lane, float value) {
      const bool is_below = value <= pivot[lane];
      const float lesser = is_below ? value : -kInfinity;
      const float greater = is_below ? kInfinity : value;
      count[lane] += is_below ? 1 : 0;
      below[lane] = lesser > below[lane] ? lesser : below[lane];
      above[lane] = greater < above[lane] ? greater : above[lane];
    });
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool is_open = low[lane] < high[lane];
      high[lane] = is_open && count[lane] > rank ? below[lane] : high[lane];
      low[lane] = is_open && count[lane] <= rank ? above[lane] : low[lane];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) job.target[(row * job.shape[2]) + z + lane] = low[lane];
}

}  // namespace voxaug::detail
