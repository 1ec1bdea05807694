#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// Coordinates in fixed point, with 32 bits of fraction. Sums of them are exact, so a sample does
/// not depend on the order in which a grid is walked, nor its precision on the volume's size.
using Point = std::array<std::int64_t, 3>;

inline constexpr std::int64_t kVoxel = std::int64_t{1} << 32U;
/// A point this close to halfway between two voxels is a tie.
inline constexpr std::uint32_t kTieMargin = 1U << 10U;

// NOLINTNEXTLINE(bugprone-signed-bitwise): the shift rounds down.
VOXAUG_HD int voxel_below(std::int64_t x) { return static_cast<int>(x >> 32U); }

VOXAUG_HD float fraction_of(std::int64_t x) {
  return std::bit_cast<float>((static_cast<std::uint32_t>(x) >> 9U) | 0x3F800000U) - 1;
}

/// The nearest voxel. A point within rounding error of halfway is a tie, which goes to the even
/// voxel if `ties_to_even`, and otherwise to the higher one.
VOXAUG_HD int nearest_voxel(int below, std::uint32_t fraction, bool ties_to_even) {
  constexpr std::uint32_t kHalfway = (1U << 31U) - kTieMargin;
  const unsigned may_step_back = ties_to_even ? 1 : 0;
  const unsigned steps_back = fraction - kHalfway < 2 * kTieMargin ? may_step_back : 0;
  return static_cast<int>((static_cast<unsigned>(below) + (fraction >= kHalfway ? 1 : 0)) &
                          ~steps_back);
}

/// Blends the eight voxels around a point, which `corner(n)` gives in C order.
template <class Corner>
VOXAUG_HD float trilinear(Corner corner, float x, float y, float z) {
  const auto mix = [](float a, float b, float t) { return a + (t * (b - a)); };
  const auto row = [&](int first) { return mix(corner(first), corner(first + 1), z); };
  return mix(mix(row(0), row(2), y), mix(row(4), row(6), y), x);
}

template <class T>
VOXAUG_HD bool are_alike(const std::array<T, 8>& corners) {
  T differing = 0;
  VOXAUG_UNROLL
  for (int n = 1; n < 8; ++n) differing |= static_cast<T>(corners[n] ^ corners[0]);
  return differing == 0;
}

/// The interpolation: how a sample is computed from the voxels around a point.
enum class Blend : std::uint8_t {
  kNearest,
  kVote,  ///< The value with the most weight in a linear blend.
  kLinear,
  kCubic,   ///< Keys' cubic convolution with a = -0.75.
  kSpline,  ///< The voxels are the coefficients of a B-spline.
};

/// The weights of the voxels along one axis, from voxel `first` on.
struct Support {
  static constexpr int kMost = 6;

  int first = 0;
  int count = 1;
  std::array<float, kMost> weight{1};
};

VOXAUG_HD Support cubic_support(std::int64_t x) {
  constexpr float kA = -0.75F;
  const auto near = [](float d) { return ((((kA + 2) * d) - (kA + 3)) * d * d) + 1; };
  const auto far = [](float d) { return kA * (((((d - 5) * d) + 8) * d) - 4); };
  const float t = fraction_of(x);
  return {.first = voxel_below(x) - 1,
          .count = 4,
          .weight = {far(1 + t), near(t), near(1 - t), far(2 - t)}};
}

/// The weights of a B-spline, by the recurrence of Cox and de Boor.
VOXAUG_HD Support spline_support(std::int64_t x, int order) {
  if (order % 2 == 0) x += kVoxel / 2;
  const float t = fraction_of(x);
  Support support{.first = voxel_below(x) - (order / 2), .count = order + 1};
  auto& w = support.weight;
  for (int degree = 1; degree <= order; ++degree) {
    for (int j = degree; j >= 0; --j) {
      const float rising = j > 0 ? (t + static_cast<float>(degree - j)) * w[j - 1] : 0;
      w[j] = (rising + ((static_cast<float>(j + 1) - t) * w[j])) / static_cast<float>(degree);
    }
  }
  return support;
}

/// Applies `fold` to each axis. The GPU does not inline it, because it is long and seldom needed.
VOXAUG_HD_CALLED Position folded(Position voxel, std::array<int, 3> sizes, Boundary boundary) {
  return {fold(voxel[0], sizes[0], boundary), fold(voxel[1], sizes[1], boundary),
          fold(voxel[2], sizes[2], boundary)};
}

/// Interpolates one channel, which `boundary` extends beyond its edges. `Offset` must be wide
/// enough for the distance between any two voxels.
template <class T, class Offset = std::int64_t>
struct Lattice {
  const T* voxels;
  std::array<Offset, 3> strides;
  std::array<int, 3> sizes;
  Boundary boundary;

  VOXAUG_HD Lattice with(Boundary other) const { return {voxels, strides, sizes, other}; }

  VOXAUG_HD T nearest(const Point& point, T fill, bool ties_to_even) const {
    Position voxel{};
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      voxel[axis] = nearest_voxel(voxel_below(point[axis]), static_cast<std::uint32_t>(point[axis]),
                                  ties_to_even);
    if (boundary != Boundary::kConstant && !contains(voxel)) voxel = brought_inside(voxel);
    return at(voxel, fill);
  }

  VOXAUG_HD float linear(const Point& point, float fill) const {
    const auto v = corners(point, fill);
    return trilinear([&](int n) { return v[n]; }, fraction_of(point[0]), fraction_of(point[1]),
                     fraction_of(point[2]));
  }

  /// The value with the most weight in a linear interpolation. In a tie, the nearest voxel wins.
  VOXAUG_HD T vote(const Point& point, T fill) const {
    const auto v = corners(point, fill);
    if (are_alike(v)) return v[0];

    const auto side = [&](int axis, int far) {
      return far != 0 ? fraction_of(point[axis]) : 1 - fraction_of(point[axis]);
    };
    std::array<float, 8> weights{};
    VOXAUG_UNROLL
    for (int corner = 0; corner < 8; ++corner)
      weights[corner] = side(0, corner / 4) * side(1, (corner / 2) % 2) * side(2, corner % 2);
    T winner = v[0];
    float best_total = 0;
    float best_weight = 0;
    VOXAUG_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      float total = 0;
      VOXAUG_UNROLL
      for (int other = 0; other < 8; ++other) total += v[other] == v[corner] ? weights[other] : 0;
      if (total > best_total || (total == best_total && weights[corner] >= best_weight)) {
        winner = v[corner];
        best_total = total;
        best_weight = weights[corner];
      }
    }
    return winner;
  }

  VOXAUG_HD float weighted_sum(const std::array<Support, 3>& supports, float fill) const {
    const auto along = [&](int axis, bool inside, auto value_at) {
      const Support& support = supports[axis];
      float sum = 0;
      for (int tap = 0; tap < support.count; ++tap) {
        const int voxel = fold(support.first + tap, sizes[axis], boundary);
        sum += support.weight[tap] * value_at(voxel * strides[axis], inside && voxel != kOutside);
      }
      return sum;
    };
    return along(0, true, [&](std::int64_t x, bool in_plane) {
      return along(1, in_plane, [&](std::int64_t y, bool in_row) {
        return along(2, in_row, [&](std::int64_t z, bool inside) {
          return inside ? convert<float>(voxels[x + y + z]) : fill;
        });
      });
    });
  }

  /// The eight voxels from the one at `offset` on, in C order. All must lie inside.
  template <class Value>
  VOXAUG_HD std::array<Value, 8> inner_corners(std::int64_t offset) const {
    std::array<Value, 8> values{};
    VOXAUG_UNROLL
    for (int row = 0; row < 4; ++row) {
      const T* pair = voxels + offset + ((row / 2) * strides[0]) + ((row % 2) * strides[1]);
      values[2 * row] = convert<Value>(pair[0]);
      values[(2 * row) + 1] = convert<Value>(pair[strides[2]]);
    }
    return values;
  }

  /// The eight voxels around any point, which may lie outside, in C order.
  template <class Value>
  VOXAUG_HD std::array<Value, 8> corners(const Point& point, Value fill) const {
    Position low = {voxel_below(point[0]), voxel_below(point[1]), voxel_below(point[2])};
    Position high = {low[0] + 1, low[1] + 1, low[2] + 1};
    if (boundary != Boundary::kConstant && !(contains(low) && contains(high))) {
      low = brought_inside(low);
      high = brought_inside(high);
    }
    std::array<Value, 8> values{};
    VOXAUG_UNROLL
    for (int n = 0; n < 8; ++n)
      values[n] =
          at({(n < 4 ? low : high)[0], (n % 4 < 2 ? low : high)[1], (n % 2 == 0 ? low : high)[2]},
             fill);
    return values;
  }

 private:
  /// One reflection, which takes no division, is enough for nearly every voxel.
  VOXAUG_HD Position brought_inside(const Position& voxel) const {
    if (boundary == Boundary::kWrap) return folded(voxel, sizes, boundary);
    const int gap = boundary == Boundary::kSymmetric ? 1 : 0;
    Position near{};
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const int i = voxel[axis];
      const int edge = std::clamp(i, 0, sizes[axis] - 1);
      const int mirror = boundary == Boundary::kEdge ? i : std::clamp(i, edge - gap, edge + gap);
      near[axis] = static_cast<int>(std::int64_t{edge} + mirror - i);
    }
    return contains(near) ? near : folded(voxel, sizes, boundary);
  }

  VOXAUG_HD bool contains(const Position& voxel) const {
    bool inside = true;
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      inside &= static_cast<unsigned>(voxel[axis]) < static_cast<unsigned>(sizes[axis]);
    return inside;
  }

  template <class Value>
  VOXAUG_HD Value at(const Position& voxel, Value fill) const {
    // Unsigned, because the offset of a voxel outside may wrap around.
    const auto along = [&](int axis) {
      return static_cast<std::make_unsigned_t<Offset>>(voxel[axis]) * strides[axis];
    };
    const auto offset = static_cast<Offset>(along(0) + along(1) + along(2));
    return contains(voxel) ? convert<Value>(voxels[offset]) : fill;
  }
};

}  // namespace voxaug::detail
