#pragma once

#include <cstdlib>

#include "voxaug/kernels/lattice.h"
#include "voxaug/kernels/opaque_pointer.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// What happens to a point beyond the centres of the outer voxels, before `Boundary` is applied to
/// the voxels that it reads. `kKeep` leaves the point as it is.
enum class OutOfBounds : std::uint8_t {
  kKeep,
  kFill,  ///< It gets the fill.
  kWrap,  ///< The first and the last voxel count as one place.
};

/// How a warp reads its source.
struct Reader {
  Blend blend = Blend::kLinear;
  /// The order of the B-spline, for `Blend::kSpline`.
  std::uint8_t order = 0;
  Boundary boundary = Boundary::kConstant;
  OutOfBounds out_of_bounds = OutOfBounds::kKeep;
  /// Whether nearest-neighbour ties go to the even voxel, as in torch. SciPy takes the higher one.
  bool ties_to_even = true;
  double fill = 0;

  VOXAUG_HD bool keeps_type() const { return blend <= Blend::kVote; }
  /// Whether each sample is one of the source's voxels, whatever their values are.
  bool only_picks() const {
    return blend == Blend::kNearest && boundary != Boundary::kConstant &&
           out_of_bounds != OutOfBounds::kFill;
  }
};

/// Moves each point by `matrix` times the vector that a (component, x, y, z) field has for it.
struct Displacement {
  /// No field moves a point by more voxels than this.
  static constexpr float kFarthest = 0x1p29F;

  /// A position between two planes of a field.
  struct alignas(8) Knot {
    /// The index of the lower plane in the low 16 bits, and that of the upper plane in the high 16.
    std::uint32_t planes;
    float fraction;

    static std::uint32_t planes_of(unsigned low, unsigned high) { return low | (high << 16U); }
    VOXAUG_HD unsigned low() const { return planes & 0xFFFFU; }
    VOXAUG_HD unsigned high() const { return planes >> 16U; }
  };

  /// The offsets into `field` and into `knots` for one position of the grid.
  struct Place {
    std::int64_t vector;
    int knot;
  };

  /// A displacement in the fixed-point units of a `Point`.
  using Shift = std::array<float, 3>;

  /// The shift on a knot's lower plane, and the difference from there to its upper plane.
  struct Segment {
    static constexpr std::uint32_t kNone = ~0U;

    std::uint32_t planes = kNone;
    Shift low{};
    Shift rise{};
  };

  const float* field = nullptr;
  std::array<std::int64_t, kJobRank> strides{};
  /// If set, the field has fewer planes than the grid, `plane` elements apart, and is interpolated
  /// between them. Along the axis of the planes, `strides` is 0 and `knot_strides` is not.
  const Knot* knots = nullptr;
  std::array<int, 3> knot_strides{};
  std::int64_t plane = 0;
  std::array<std::array<float, 3>, 3> matrix{};

  VOXAUG_HD Place place_of(const Position& p) const {
    return {(p[0] * strides[1]) + (p[1] * strides[2]) + (p[2] * strides[3]),
            (p[0] * knot_strides[0]) + (p[1] * knot_strides[1]) + (p[2] * knot_strides[2])};
  }

  using Vector = std::array<float, 3>;

  VOXAUG_HD Vector vector_at(const float* vector, int absent_axes) const {
    Vector values{};
    VOXAUG_UNROLL
    for (int component = 0; component < 3; ++component) {
      if (component < absent_axes) continue;
      values[component] = *vector;
      vector += strides[0];
    }
    return values;
  }

  VOXAUG_HD Shift shift_by(const Vector& values) const {
    Shift shift{};
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const auto& row = matrix[axis];
      const float along = (row[0] * values[0]) + (row[1] * values[1]) + (row[2] * values[2]);
      const float not_below = along > -kFarthest ? along : -kFarthest;
      shift[axis] = (not_below < kFarthest ? not_below : kFarthest) * 0x1p32F;
    }
    return shift;
  }
};

/// Samples a (channel, x, y, z) source at `origin + position * steps`, with no grid in memory. An
/// axis that the data lacks is given size 2 and stride 0, so that no point lies at its edge.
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

  /// Whether the affine map alone gives the points: there is no displacement, and `out_of_bounds`
  /// is `kKeep`.
  VOXAUG_HD bool is_straight() const {
    return displacement.field == nullptr && reader.out_of_bounds == OutOfBounds::kKeep;
  }

  /// Whether a sample reads one cell of eight voxels at most, and an `int` holds their offsets.
  bool reads_near_cells() const {
    std::int64_t span = 0;
    for (int axis = 0; axis < 3; ++axis) span += sizes[axis] * std::abs(strides[axis + 1]);
    return reader.blend <= Blend::kLinear && span <= INT32_MAX;
  }

  VOXAUG_HD Point straight_point(const Position& position) const {
    const auto along = [&](int axis) {
      return origin[axis] + (position[0] * steps[0][axis]) + (position[1] * steps[1][axis]) +
             (position[2] * steps[2][axis]);
    };
    return {along(0), along(1), along(2)};
  }

  /// Applies the displacement and `out_of_bounds`. False if the point gets the fill.
  VOXAUG_HD bool bend(Point& point, const Position& position) const {
    Displacement::Segment segment;
    if (displacement.field != nullptr) displace(point, displacement.place_of(position), segment);
    if (reader.out_of_bounds == OutOfBounds::kKeep) return true;
    constexpr std::int64_t kRounding = kVoxel >> 16U;
    bool kept = true;
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t last = (sizes[axis] - 1) * kVoxel;
      if (point[axis] >= -kRounding && point[axis] <= last + kRounding) continue;
      kept = reader.out_of_bounds == OutOfBounds::kWrap;
      point[axis] = last == 0 ? 0 : (point[axis] % last) + (point[axis] < 0 ? last : 0);
    }
    return kept;
  }

  /// Displaces `point`. `segment` caches the field's values: it may come from an earlier call with
  /// the same `place.vector`.
  VOXAUG_HD void displace(Point& point, Displacement::Place place,
                          Displacement::Segment& segment) const {
    Displacement::Knot knot{};
    if (displacement.knots != nullptr) knot = displacement.knots[place.knot];
    if (knot.planes != segment.planes) {
      const auto shift_on = [&](unsigned plane) {
        return displacement.shift_by(displacement.vector_at(
            displacement.field + place.vector + (plane * displacement.plane), absent_axes));
      };
      segment = {.planes = knot.planes, .low = shift_on(knot.low())};
      if (knot.high() != knot.low()) {
        const Displacement::Shift high = shift_on(knot.high());
        VOXAUG_UNROLL
        for (int axis = 0; axis < 3; ++axis) segment.rise[axis] = high[axis] - segment.low[axis];
      }
    }
    VOXAUG_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      point[axis] +=
          static_cast<std::int64_t>(segment.low[axis] + (knot.fraction * segment.rise[axis]));
  }

  template <class T, class Offset = std::int64_t>
  VOXAUG_HD Lattice<T, Offset> lattice(int channel) const {
    return {.voxels = opaque_pointer(static_cast<const T*>(source) + (channel * strides[0])),
            .strides = {static_cast<Offset>(strides[1]), static_cast<Offset>(strides[2]),
                        static_cast<Offset>(strides[3])},
            .sizes = sizes,
            .boundary = reader.boundary};
  }

  /// For nearest, vote and linear interpolation, calls `visitor(fill, read, is_short)`.
  /// `read(point, fill, boundary)` gives a float or the bits of an element, and is compiled for one
  /// boundary alone if that is a constant. `is_short` says whether it takes few instructions.
  template <class Offset, class Visitor>
  VOXAUG_HD void visit_cell_reader(int channel, const Visitor& visitor) const {
    if (reader.blend == Blend::kLinear) {
      visit_dtype(dtype, [&]<class T>(T) {
        const auto voxels = lattice<T, Offset>(channel);
        visitor(
            static_cast<float>(reader.fill),
            [&](const Point& point, float fill, Boundary boundary) {
              return voxels.with(boundary).linear(point, fill);
            },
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
            [&](const Point& point, Bits fill, Boundary boundary) {
              return voxels.with(boundary).nearest(point, fill, to_even);
            },
            std::true_type{});
      } else {
        visitor(
            static_cast<Bits>(fill_bits),
            [&](const Point& point, Bits fill, Boundary boundary) {
              return voxels.with(boundary).vote(point, fill);
            },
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
        return is_straight() || bend(point, position) ? read(point, fill, reader.boundary) : fill;
      });
    };
    if (reader.blend <= Blend::kLinear) return visit_cell_reader<std::int64_t>(channel, reading);
    // Cubic and spline interpolation read only float32.
    reading(static_cast<float>(reader.fill),
            [&](const Point& point, float fill, Boundary /*boundary*/) {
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
