#pragma once

#include <cstdlib>

#include "voxaug/kernels/lattice.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// What happens to a point beyond the centres of the outer voxels, before any is read.
enum class Rim : std::uint8_t {
  kOpen,
  kCut,       ///< It gets the fill.
  kPeriodic,  ///< The first and the last voxel count as one place.
};

/// How a warp reads its source.
struct Reader {
  Blend blend = Blend::kLinear;
  /// Of a spline.
  std::uint8_t order = 0;
  Boundary boundary = Boundary::kConstant;
  Rim rim = Rim::kOpen;
  /// As in torch. SciPy takes the later voxel.
  bool ties_to_even = true;
  double fill = 0;

  VOXAUG_HD bool keeps_type() const { return blend <= Blend::kVote; }
};

/// Moves each point by `matrix` times the vector that a (component, x, y, z) field has for it.
struct Displacement {
  /// No field moves a point by more voxels than this.
  static constexpr float kFarthest = 0x1p29F;

  /// A position between two planes of a field.
  struct alignas(8) Knot {
    std::uint16_t low;
    std::uint16_t high;
    float fraction;
  };

  /// The vectors on the two planes of a knot.
  struct Ends {
    std::int64_t planes = -1;
    std::array<float, 3> low{};
    std::array<float, 3> high{};
  };

  const float* field = nullptr;
  std::array<std::int64_t, kJobRank> strides{};
  /// If set, the field has fewer planes than the grid, `plane` elements apart, and is interpolated
  /// between them. `strides` is 0 for the axis along which these run, and `knot_strides` is not.
  const Knot* knots = nullptr;
  std::array<int, 3> knot_strides{};
  std::int64_t plane = 0;
  std::array<std::array<float, 3>, 3> matrix{};
};

/// Samples a (channel, x, y, z) source at `origin + position * steps`, with no grid in memory.
/// An axis that the data lacks has two voxels in one place, so that no point lies at its edge.
struct WarpJob {
  VOXAUG_OPERATION(WarpJob);
  const void* source = nullptr;
  DType dtype = DType::kFloat32;
  int absent_axes = 0;
  std::array<std::int64_t, kJobRank> strides{};
  std::array<int, 3> sizes{2, 2, 2};
  Reader reader;
  /// The fill as an element of the source.
  std::uint64_t fill_bits = 0;
  Point origin{};
  std::array<Point, 3> steps{};
  Displacement displacement;
  Output output;

  VOXAUG_HD DType sample_type() const { return reader.keeps_type() ? dtype : DType::kFloat32; }

  /// Whether the points are the affine map's and no more.
  VOXAUG_HD bool is_straight() const {
    return displacement.field == nullptr && reader.rim == Rim::kOpen;
  }

  /// Whether a sample reads one cell of eight voxels at most, and an `int` holds their offsets.
  bool reads_near_cells() const {
    std::int64_t span = 0;
    for (int axis = 0; axis < 3; ++axis) span += sizes[axis] * std::abs(strides[axis + 1]);
    return reader.blend <= Blend::kLinear && span <= INT32_MAX;
  }

  VOXAUG_HD Point straight_point(const Position& position) const {
    Point point = origin;
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      point[axis] += (position[0] * steps[0][axis]) + (position[1] * steps[1][axis]) +
                     (position[2] * steps[2][axis]);
    }
    return point;
  }

  /// Applies the displacement and the rim. False if the rim cuts the point off.
  VOXAUG_HD bool bend(Point& point, const Position& position) const {
    Displacement::Ends ends;
    if (displacement.field != nullptr) displace(point, position, ends);
    if (reader.rim == Rim::kOpen) return true;
    constexpr std::int64_t kRounding = kVoxel >> 16U;
    bool kept = true;
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t last = (sizes[axis] - 1) * kVoxel;
      if (point[axis] >= -kRounding && point[axis] <= last + kRounding) continue;
      kept = reader.rim == Rim::kPeriodic;
      point[axis] = last == 0 ? 0 : (point[axis] % last) + (point[axis] < 0 ? last : 0);
    }
    return kept;
  }

  /// `ends` may be those of an earlier position that differs only along the knots.
  VOXAUG_HD void displace(Point& point, const Position& position, Displacement::Ends& ends) const {
    const auto& [field, field_strides, knots, knot_strides, plane, matrix] = displacement;
    Displacement::Knot knot{};
    if (knots != nullptr) {
      knot = knots[(position[0] * knot_strides[0]) + (position[1] * knot_strides[1]) +
                   (position[2] * knot_strides[2])];
    }
    if (const std::int64_t planes = (std::int64_t{knot.high} << 16) + knot.low;
        planes != ends.planes) {
      ends.planes = planes;
      const float* vector = field + (position[0] * field_strides[1]) +
                            (position[1] * field_strides[2]) + (position[2] * field_strides[3]);
      VOXAUG_UNROLL
      for (int component = 0; component < 3; ++component) {
        if (component < absent_axes) continue;
        const float* values = vector + ((component - absent_axes) * field_strides[0]);
        ends.low[component] = values[knot.low * plane];
        if (knots != nullptr) ends.high[component] = values[knot.high * plane];
      }
    }
    std::array<float, 3> shift{};
    VOXAUG_UNROLL
    for (int component = 0; component < 3; ++component) {
      if (component < absent_axes) continue;
      float value = ends.low[component];
      if (knots != nullptr) value += knot.fraction * (ends.high[component] - value);
      VOXAUG_UNROLL
      for (int axis = 0; axis < 3; ++axis) shift[axis] += matrix[axis][component] * value;
    }
    constexpr float kFarthest = Displacement::kFarthest;
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float not_below = shift[axis] > -kFarthest ? shift[axis] : -kFarthest;
      point[axis] +=
          static_cast<std::int64_t>((not_below < kFarthest ? not_below : kFarthest) * 0x1p32F);
    }
  }

  template <class T, class Offset = std::int64_t>
  VOXAUG_HD Lattice<T, Offset> lattice(int channel) const {
    return {.voxels = static_cast<const T*>(source) + (channel * strides[0]),
            .strides = {static_cast<Offset>(strides[1]), static_cast<Offset>(strides[2]),
                        static_cast<Offset>(strides[3])},
            .sizes = sizes,
            .boundary = reader.boundary};
  }

  /// For a blend that reads one cell, calls `visitor(fill, read, is_short)`. `read(point, fill)`
  /// gives a float or the bits of an element, and the last says whether that takes few
  /// instructions.
  template <class Offset, class Visitor>
  VOXAUG_HD void visit_cell_reader(int channel, const Visitor& visitor) const {
    if (reader.blend == Blend::kLinear) {
      visit_dtype(dtype, [&]<class T>(T) {
        const auto voxels = lattice<T, Offset>(channel);
        visitor(
            static_cast<float>(reader.fill),
            [&](const Point& point, float fill) { return voxels.linear(point, fill); },
            std::is_same<T, float>{});
      });
      return;
    }
    visit_bits(dtype, [&]<class Bits>(Bits) {
      const auto voxels = lattice<Bits, Offset>(channel);
      const bool to_even = reader.ties_to_even;
      if (reader.blend == Blend::kNearest) {
        visitor(
            static_cast<Bits>(fill_bits),
            [&](const Point& point, Bits fill) { return voxels.nearest(point, fill, to_even); },
            std::true_type{});
      } else {
        visitor(
            static_cast<Bits>(fill_bits),
            [&](const Point& point, Bits fill) { return voxels.vote(point, fill); },
            std::false_type{});
      }
    });
  }

  /// Calls `visitor(sample)`, where `sample(position)` gives a float or the bits of an element.
  template <class Visitor>
  VOXAUG_HD void visit(int channel, const Visitor& visitor) const {
    const auto reading = [&](auto fill, const auto& read, bool /*is_short*/ = false) {
      visitor([&](const Position& position) {
        Point point = straight_point(position);
        return is_straight() || bend(point, position) ? read(point, fill) : fill;
      });
    };
    if (reader.blend <= Blend::kLinear) return visit_cell_reader<std::int64_t>(channel, reading);
    // The wider kernels read float32 alone.
    reading(static_cast<float>(reader.fill), [&](const Point& point, float fill) {
      return lattice<float>(channel).weighted_sum(
          {support(0, point), support(1, point), support(2, point)}, fill);
    });
  }

 private:
  VOXAUG_HD Support support(int axis, const Point& point) const {
    if (axis < absent_axes) return {};
    return reader.blend == Blend::kCubic ? cubic_support(point[axis])
                                         : spline_support(point[axis], reader.order);
  }
};

}  // namespace voxaug::detail
