#pragma once

#include <array>
#include <cstdint>

#include "voxaug/kernels/program.h"

namespace voxaug {

/// How the array `a b c` is padded beyond its edges.
enum class Boundary : std::uint8_t {
  kConstant,
  kEdge,       ///< a a | a b c | c c
  kReflect,    ///< c b | a b c | b a
  kSymmetric,  ///< b a | a b c | c b
  kWrap,       ///< b c | a b c | a b
};

namespace detail {

/// Jobs have four axes, usually a channel and three in space. Absent ones have length 1.
inline constexpr int kJobRank = 4;

using JobPosition = std::array<int, kJobRank>;
/// A position on the three spatial axes.
using Position = std::array<int, 3>;

/// Marks a position in constant padding, which has no source voxel.
inline constexpr int kOutside = -1;

/// Maps position `i` to a voxel of an axis of `n` voxels, or to `kOutside` in constant padding.
VOXAUG_HD int fold(int i, int n, Boundary boundary) {
  if (i >= 0 && i < n) return i;
  if (boundary == Boundary::kConstant) return kOutside;
  if (boundary == Boundary::kEdge || n == 1) return i < 0 ? 0 : n - 1;
  // Unsigned, because twice an axis may pass the range of int.
  const auto length = static_cast<unsigned>(n);
  const auto distance = static_cast<unsigned>(i < 0 ? -(i + 1) : i);
  if (boundary == Boundary::kWrap) {
    return static_cast<int>(i < 0 ? length - 1 - (distance % length) : distance % length);
  }
  const bool repeats_edge = boundary == Boundary::kSymmetric;
  const unsigned last = repeats_edge ? (2 * length) - 1 : (2 * length) - 2;
  const unsigned phase = repeats_edge ? distance % (last + 1) : (distance + (i < 0 ? 1 : 0)) % last;
  return static_cast<int>(phase < length ? phase : last - phase);
}

/// Position `i` of an output axis is position `start + step * i` on axis `axis` of a grid.
struct Walk {
  int axis = 0;
  int start = 0;
  int step = 1;
};

/// One axis of an output, with `size` voxels. The `extent` voxels from index `lead` on come from
/// the source, and the rest are padding. Cropping a padded axis can make `lead` negative.
struct OutputAxis {
  int size = 1;
  int lead = 0;
  int extent = 1;
};

/// What a job does with the values that it reads: pad, run a program, write.
struct Output {
  void* data = nullptr;
  DType dtype = DType::kFloat32;
  Boundary boundary = Boundary::kConstant;
  LaneKind lane = LaneKind::kBits;
  std::array<OutputAxis, kJobRank> axes;
  /// In elements. The last is 1.
  std::array<std::int64_t, kJobRank> strides{};
  /// Noise and fields are indexed by a voxel's number (see `number_of`). A voxel keeps its number
  /// through later crops, flips and permutations.
  std::int64_t first_number = 0;
  std::array<std::int64_t, kJobRank> number_strides{};
  Program program;

  VOXAUG_HD std::int64_t offset_of(const JobPosition& p) const {
    return (p[0] * strides[0]) + (p[1] * strides[1]) + (p[2] * strides[2]) + p[3];
  }

  VOXAUG_HD std::int64_t number_of(const JobPosition& p) const {
    return first_number + (p[0] * number_strides[0]) + (p[1] * number_strides[1]) +
           (p[2] * number_strides[2]) + (p[3] * number_strides[3]);
  }

  /// The index, among the `extent` source voxels, that output position `i` reads, or `kOutside`.
  VOXAUG_HD int source_index(int axis, int i) const {
    return fold(i - axes[axis].lead, axes[axis].extent, boundary);
  }

  VOXAUG_HD bool is_padded() const {
    bool padded = false;
    for (const OutputAxis& axis : axes) padded |= axis.lead != 0 || axis.extent != axis.size;
    return padded;
  }
};

}  // namespace detail
}  // namespace voxaug
