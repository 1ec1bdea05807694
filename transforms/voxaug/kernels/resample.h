#pragma once

#include "voxaug/kernels/operation.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// The voxels along one axis that make up a sample. An index of `kOutside` counts as zero, but its
/// weight must still be finite.
struct Taps {
  const int* index = nullptr;
  const double* weight = nullptr;
  int count = 1;

  /// The taps of sample i, if these are the first of a table.
  VOXAUG_HD Taps operator[](int i) const {
    const std::int64_t first = std::int64_t{i} * count;
    return {.index = index + first,
            .weight = weight != nullptr ? weight + first : nullptr,
            .count = count};
  }
};

/// Resamples a (channel, x, y, z) source separably, with a table of taps for each axis that the
/// host has made. If `blends`, the samples are float32. Otherwise each copies one voxel and keeps
/// its type.
struct ResampleJob {
  VOXAUG_OPERATION(ResampleJob);
  const void* source = nullptr;
  DType dtype = DType::kFloat32;
  bool blends = false;
  std::array<std::int64_t, kJobRank> strides{};
  /// The length of the source along z.
  int row_length = 0;
  std::array<Taps, 3> tables;
  /// Crops, flips and permutations that follow the resampling.
  std::array<Walk, 3> walks;
  Output output;

  VOXAUG_HD DType sample_type() const { return blends ? DType::kFloat32 : dtype; }

  /// The taps along one axis of the source, for a position in the output.
  VOXAUG_HD Taps taps(int axis, const Position& position) const {
    int voxel = 0;
    VOXAUG_UNROLL
    for (int k = 0; k < 3; ++k) {
      if (walks[k].axis == axis) voxel = walks[k].start + (walks[k].step * position[k]);
    }
    return tables[axis][voxel];
  }

  template <class T>
  VOXAUG_HD const T* row(int channel, int x, int y) const {
    return static_cast<const T*>(source) + (channel * strides[0]) + (x * strides[1]) +
           (y * strides[2]);
  }

  template <class T>
  VOXAUG_HD T pick(int channel, const Taps& x, const Taps& y, const Taps& z) const {
    if (*x.index == kOutside || *y.index == kOutside || *z.index == kOutside) return T{};
    return row<T>(channel, *x.index, *y.index)[*z.index * strides[3]];
  }

  template <class T>
  VOXAUG_HD double blend_across(int channel, const Taps& x, const Taps& y, int z) const {
    double sum = 0;
    for (int i = 0; i < x.count; ++i) {
      if (x.index[i] == kOutside) continue;
      const T* plane = row<T>(channel, x.index[i], 0) + (z * strides[3]);
      for (int j = 0; j < y.count; ++j) {
        if (y.index[j] != kOutside)
          sum += x.weight[i] * y.weight[j] * convert<double>(plane[y.index[j] * strides[2]]);
      }
    }
    return sum;
  }

  /// Interpolates along x and y first, so the CPU can reuse those sums along a row and get the same
  /// bits.
  template <class T>
  VOXAUG_HD float blend(int channel, const Taps& x, const Taps& y, const Taps& z) const {
    double sum = 0;
    for (int k = 0; k < z.count; ++k) {
      if (z.index[k] != kOutside) sum += z.weight[k] * blend_across<T>(channel, x, y, z.index[k]);
    }
    return static_cast<float>(sum);
  }

  /// Calls `visitor(sample)`, where `sample(position)` gives a float or the bits of an element.
  template <class Visitor>
  VOXAUG_HD void visit(int channel, const Visitor& visitor) const {
    if (blends) {
      visit_dtype(dtype, [&]<class T>(T) {
        visitor([&](const Position& p) {
          return blend<T>(channel, taps(0, p), taps(1, p), taps(2, p));
        });
      });
    } else {
      visit_bits(dtype, [&]<class Bits>(Bits) {
        visitor([&](const Position& p) {
          return pick<Bits>(channel, taps(0, p), taps(1, p), taps(2, p));
        });
      });
    }
  }
};

}  // namespace voxaug::detail
