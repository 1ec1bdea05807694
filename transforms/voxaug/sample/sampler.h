#pragma once

#include <optional>

#include "voxaug/core/arguments.h"

namespace voxaug {

/// The interpolation mode of a resampling.
enum class Interpolation : std::uint8_t {
  /// B-splines of the orders 0 to 5, which treat edges as SciPy does. In Python, pass the order.
  kSpline0,
  kSpline1,
  kSpline2,
  kSpline3,
  kSpline4,
  kSpline5,
  kNearest,
  /// Differs from `kNearest` only in a resize, where torch's `nearest` is shifted by half a voxel.
  kNearestExact,
  kLinear,
  kCubic,  ///< Keys' cubic convolution, in 2D.
  kArea,   ///< For a resize: the mean of the source voxels that a new voxel overlaps.
  kLabel,  ///< Interpolates each class's mask linearly, and takes the class with the most weight.
};

/// The padding mode of a resampling. The diagrams show what is read beyond the edges of `a b c`.
enum class Padding : std::uint8_t {
  kZeros,       ///< A constant. A spline switches to it at the centre of the outer voxel.
  kBorder,      ///< a a | a b c | c c
  kReflection,  ///< b a | a b c | c b, or as `kMirror` with `align_corners`
  kFading,      ///< A constant that a spline blends into, as in SciPy's "grid-constant".
  kMirror,      ///< c b | a b c | b a
  kWrap,        ///< b c | a b c | a b
  kPeriodic,    ///< As `kWrap`, but a and c coincide, as in SciPy's "wrap".
};

/// The interpolation and padding of a resampling.
struct Sampler {
  Interpolation interpolation = Interpolation::kLinear;
  Padding padding = Padding::kBorder;
  /// If true, the source image ends, and is reflected, at the centres of its outer voxels. If
  /// false, it ends at their outer faces.
  bool align_corners = false;
  /// The constant that `kZeros` and `kFading` pad with.
  double fill = 0;

  bool is_spline() const { return interpolation <= Interpolation::kSpline5; }
  bool is_nearest() const {
    return interpolation == Interpolation::kNearest ||
           interpolation == Interpolation::kNearestExact;
  }
  /// Whether the result holds only values that occur in the source, and so keeps the source's type.
  bool keeps_type() const {
    return is_nearest() || interpolation == Interpolation::kLabel ||
           interpolation == Interpolation::kSpline0;
  }
};

/// An entry of Compose's `overrides`: replaces the sampling arguments of lazy steps for one key.
struct SamplerOverride {
  std::string key;
  std::optional<Interpolation> mode;
  std::optional<Padding> padding_mode;
  std::optional<bool> align_corners;
};

constexpr auto spellings(Interpolation /*tag*/) {
  using enum Interpolation;
  return std::to_array<Spelling<Interpolation>>({{"bilinear", kLinear},
                                                 {"nearest", kNearest},
                                                 {"bicubic", kCubic},
                                                 {"linear", kLinear},
                                                 {"trilinear", kLinear},
                                                 {"nearest-exact", kNearestExact},
                                                 {"area", kArea},
                                                 {"label", kLabel},
                                                 {"0", kSpline0},
                                                 {"1", kSpline1},
                                                 {"2", kSpline2},
                                                 {"3", kSpline3},
                                                 {"4", kSpline4},
                                                 {"5", kSpline5}});
}

constexpr auto spellings(Padding /*tag*/) {
  using enum Padding;
  return std::to_array<Spelling<Padding>>({{"zeros", kZeros},
                                           {"border", kBorder},
                                           {"reflection", kReflection},
                                           {"constant", kZeros},
                                           {"grid-constant", kFading},
                                           {"nearest", kBorder},
                                           {"reflect", kReflection},
                                           {"grid-mirror", kReflection},
                                           {"mirror", kMirror},
                                           {"grid-wrap", kWrap},
                                           {"wrap", kPeriodic}});
}

inline void decode(const Value& value, Interpolation& result) {
  const auto* order = value.get_if<std::int64_t>();
  detail::decode<Interpolation>(order != nullptr ? Value(std::to_string(*order)) : value, result);
}

inline Value encode(Interpolation mode) {
  return mode <= Interpolation::kSpline5 ? Value(static_cast<int>(mode))
                                         : detail::encode<Interpolation>(mode);
}

}  // namespace voxaug
