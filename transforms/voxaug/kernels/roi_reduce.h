#pragma once

// The weighted sums and maxima of RoI bins, several side by side. The lanes are channels or
// neighbouring columns, whichever suits the memory and the processor.

#include <limits>

#include "voxaug/kernels/lanes.h"
#include "voxaug/kernels/roi_plan.h"

namespace voxaug::detail {

/// The order of max pooling, in which NaN is above every number.
template <class Real>
VOXAUG_HD bool beats(Real value, Real best) {
  return !(value <= best) & (best == best);  // NOLINT: no branch, so that loops vectorise.
}

/// Accumulates one bin in each of `kLanes` lanes: a weighted sum for align, a maximum for pooling.
template <RoiKind kKind, class Real, int kLanes>
struct BinReduction {
  static constexpr bool kPools = kKind == RoiKind::kPool;
  static constexpr int kNoCell = -1;
  using Taps = BinTaps<Real>;

  std::array<Real, kLanes> values;
  /// In pooling, where each value came from. The first of equals wins.
  std::array<int, kLanes> cells;

  VOXAUG_HD explicit BinReduction(int first_cell = kNoCell) {
    for (int lane = 0; lane < kLanes; ++lane) {
      values[lane] = kPools ? -std::numeric_limits<Real>::infinity() : 0;
      cells[lane] = first_cell;
    }
  }

  static VOXAUG_HD Real weight_of(const Taps& taps, int cell) {
    return kPools ? 1 : taps.weights[cell];
  }

  /// Reduces the first `live` lanes of a map, which lie `stride` apart, over one bin.
  template <class T>
  static VOXAUG_HD BinReduction of_bin(const RoiJob& job, const T* map, std::int64_t stride,
                                       int live, const Taps& z, const Taps& y, const Taps& x) {
    BinReduction result(x.cells.empty() ? kNoCell : first_cell(job, z, y, x.cells.first));
    for_each_row(job, z, y, [&](std::int64_t offset, int row_cell, Real row_weight) {
      for (int i = x.cells.first; i < x.cells.end; ++i) {
        const Real weight = weight_of(x, i);
        if (weight == 0) continue;
        result.take(map + offset + (i * job.map.strides[2]), stride, live, row_weight * weight,
                    kPools ? row_cell + i : 0);
      }
    });
    return result;
  }

  /// Like `of_bin`, over depth and height only, at column `x`. `merge` then combines the columns.
  template <class T>
  static VOXAUG_HD BinReduction of_column(const RoiJob& job, const T* map, std::int64_t stride,
                                          int live, const Taps& z, const Taps& y, int x) {
    BinReduction result(first_cell(job, z, y, x));
    const T* column = map + (x * job.map.strides[2]);
    for_each_row(job, z, y, [&](std::int64_t offset, int row_cell, Real weight) {
      result.take(column + offset, stride, live, weight, kPools ? row_cell + x : 0);
    });
    return result;
  }

  /// Accumulates one cell. Cells must come in ascending order.
  template <class T>
  VOXAUG_HD void take(const T* source, std::int64_t stride, int live, Real weight, int cell = 0) {
    VOXAUG_LANE_LOOP
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto value = convert<Real>(lane < live ? source[lane * stride] : T{});
      if constexpr (kPools) {
        const bool wins = beats(value, values[lane]);
        values[lane] = wins ? value : values[lane];
        cells[lane] = wins ? cell : cells[lane];
      } else {
        values[lane] = multiply_add(weight, value, values[lane]);
      }
    }
  }

  /// Accumulates the result of `of_column`. Its cell may come before the best cell so far.
  VOXAUG_HD void merge(int lane, Real value, Real weight, int cell) {
    if constexpr (kPools) {
      const bool earlier = static_cast<unsigned>(cell) < static_cast<unsigned>(cells[lane]);
      const bool wins =
          beats(value, values[lane]) | (earlier & !beats(values[lane], value));  // NOLINT
      values[lane] = wins ? value : values[lane];
      cells[lane] = wins ? cell : cells[lane];
    } else {
      values[lane] = multiply_add(weight, value, values[lane]);
    }
  }

  /// Writes the first `live` lanes, as channels `step` apart. An empty bin gives zero, and a box
  /// that was refused gives NaN.
  template <class T>
  VOXAUG_HD void write(const RoiJob& job, int live, bool refused, int box, int channel, int z,
                       int y, int x, int step = 1) const {
    T* output = job.pooled.at<T>(box, channel, z, y, x);
    VOXAUG_LANE_LOOP
    for (int lane = 0; lane < kLanes; ++lane, output += step * job.pooled.channel_stride) {
      const Real value = kPools && cells[lane] == kNoCell ? 0 : values[lane];
      if (lane < live)
        *output = convert<T>(refused ? std::numeric_limits<Real>::quiet_NaN() : value);
    }
    if (!kPools || job.argmax.data == nullptr) return;
    auto* winner = job.argmax.at<std::int32_t>(box, channel, z, y, x);
#ifdef __CUDA_ARCH__
    if constexpr (kLanes == 4) {
      if (step * job.argmax.channel_stride == 1 && live >= kLanes &&
          reinterpret_cast<std::uintptr_t>(winner) % sizeof(int4) == 0) {
        *reinterpret_cast<int4*>(winner) = {cells[0], cells[1], cells[2], cells[3]};
        return;
      }
    }
#endif
    VOXAUG_LANE_LOOP
    for (int lane = 0; lane < kLanes; ++lane, winner += step * job.argmax.channel_stride) {
      if (lane < live) *winner = cells[lane];
    }
  }

 private:
  static VOXAUG_HD int first_cell(const RoiJob& job, const Taps& z, const Taps& y, int x) {
    if (!kPools || z.cells.empty() || y.cells.empty()) return kNoCell;
    return job.cell_number(z.cells.first, y.cells.first, x);
  }

  template <class Visitor>
  static VOXAUG_HD void for_each_row(const RoiJob& job, const Taps& z, const Taps& y,
                                     const Visitor& visitor) {
    for (int k = z.cells.first; k < z.cells.end; ++k) {
      const Real slice_weight = weight_of(z, k);
      for (int j = y.cells.first; j < y.cells.end; ++j) {
        const Real weight = slice_weight * weight_of(y, j);
        if (weight == 0) continue;
        visitor((k * job.map.strides[0]) + (j * job.map.strides[1]),
                kPools ? job.cell_number(k, j, 0) : 0, weight);
      }
    }
  }
};

}  // namespace voxaug::detail
