// The functions of formulas, for any double: negative, subnormal, huge, infinite or NaN. Like those
// of elementary.h they give the same bits everywhere, but they spend more time on the last bit.
// Narrower types go through them too, and so come out correctly rounded almost always.

#pragma once

#include <array>

#include "voxaug/kernels/elementary.h"

// `VOXAUG_HD_APART` keeps a function that cannot be vectorised from being inlined.
// `VOXAUG_NO_OVERLAP` marks a loop whose arrays do not overlap.
#ifdef __CUDACC__
#define VOXAUG_HD_APART VOXAUG_HD_CALLED
#else
#define VOXAUG_HD_APART inline __attribute__((noinline))
#endif
#if defined(__CUDACC__) || defined(__clang__)
#define VOXAUG_NO_OVERLAP
#else
#define VOXAUG_NO_OVERLAP _Pragma("GCC ivdep")
#endif

namespace voxaug::detail::precise {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// ln 2 in two parts. The first is short enough that its product with an exponent is exact.
inline constexpr double kLn2High = 0x1.62E42FEEp-1;  // NOLINT(modernize-use-std-numbers)
inline constexpr double kLn2Low = 0x1.A39EF35793C76p-33;

/// A number as the unevaluated sum of two doubles.
struct DoubleDouble {
  double high;
  double low;
};

VOXAUG_HD DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double of_b = sum - a;
  return {sum, (a - (sum - of_b)) + (b - of_b)};
}

VOXAUG_HD DoubleDouble product(DoubleDouble a, DoubleDouble b) {
  const double high = a.high * b.high;
  return {high, std::fma(a.high, b.high, -high) + ((a.low * b.high) + (a.high * b.low))};
}

/// The nearest whole number to an `x` below 2^51, as a double and as an integer.
struct Rounded {
  double real;
  std::int64_t whole;
};

VOXAUG_HD Rounded rounded(double x) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the whole number in the low bits.
  const double sum = x + kRounder;
  return {sum - kRounder, static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(sum) -
                                                    std::bit_cast<std::uint64_t>(kRounder))};
}

/// `mantissa` times 2 to the `exponent`.
struct Scaled {
  DoubleDouble mantissa;
  std::int64_t exponent;

  /// Multiplies `x` by 2^`exponent` in two factors, so that overflow and underflow are right.
  VOXAUG_HD double scale(double x) const {
    using Layout = FloatLayout<double>;
    const std::int64_t half = exponent >> 1;  // NOLINT(bugprone-signed-bitwise): keeps the sign.
    return x * Layout::power_of_two(half) * Layout::power_of_two(exponent - half);
  }
  VOXAUG_HD double value() const { return scale(mantissa.high + mantissa.low); }
};

VOXAUG_HD Scaled exp_parts(DoubleDouble x) {
  const bool is_huge = std::abs(x.high) > 1000;
  const double high = select(is_huge, std::copysign(1000.0, x.high), x.high);
  const Rounded twos = rounded(high * std::numbers::log2e);
  const auto [r, r_low] =
      exact_sum(high - (twos.real * kLn2High), select(is_huge, 0.0, x.low) - (twos.real * kLn2Low));
  const DoubleDouble head = exact_sum(1, r);
  const double tail = (r_low * head.high) + (0.5 * r * r * exponential_series<3, 14>(r));
  return {{head.high, head.low + tail}, twos.whole};
}

/// For a positive, finite `x`.
VOXAUG_HD DoubleDouble log_parts(double x) {
  constexpr auto kLowestMantissa = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const bool subnormal = x < std::numeric_limits<double>::min();
  const auto bits = std::bit_cast<std::uint64_t>(x * select(subnormal, 0x1p64, 1.0));
  // NOLINTNEXTLINE(bugprone-signed-bitwise): the shift keeps the sign.
  const auto exponent = static_cast<std::int32_t>((bits - kLowestMantissa) >> 32U) >> 20;
  const double f = std::bit_cast<double>(bits - (static_cast<std::uint64_t>(exponent) << 52U)) - 1;
  const double twos = exponent - select(subnormal, 64.0, 0.0);
  // log(1 + f) = 2 artanh(t)
  const double t = f / (2 + f);
  const double t_low = std::fma(-t, f, f - (2 * t)) / (2 + f);
  const double square = t * t;
  const double tail = 2 * (t_low + (square * (t_low + (t * artanh_series<1, 12>(square)))));
  const DoubleDouble head = exact_sum(twos * kLn2High, 2 * t);
  return exact_sum(head.high, head.low + (tail + (twos * kLn2Low)));
}

/// A logarithm of `x`, which is `usual` unless `x` is zero, negative, infinite or NaN.
VOXAUG_HD double log_or_limit(double x, double usual) {
  return select(x > 0, select(x < kInfinity, usual, x), select(x == 0, -kInfinity, kNaN));
}

VOXAUG_HD_CALLED double exp(double x) { return exp_parts({x, 0}).value(); }

VOXAUG_HD_CALLED double expm1(double x) {
  const Scaled e = exp_parts({x, 0});
  const double usual = (e.scale(e.mantissa.high) - 1) + e.scale(e.mantissa.low);
  return std::copysign(select(x > 700, e.value(), usual), x);
}

/// The natural logarithm times `factor`, which sets the base.
VOXAUG_HD_CALLED double log(double x, DoubleDouble factor) {
  const auto [high, low] = product(log_parts(x), factor);
  return log_or_limit(x, high + low);
}

VOXAUG_HD_CALLED double log1p(double x) {
  const auto [sum, lost] = exact_sum(1, x);
  const auto [high, low] = log_parts(sum);
  return select(x == 0, x, log_or_limit(sum, high + (low + (lost / sum))));
}

/// A power, with the same special cases as C's `pow`.
VOXAUG_HD_CALLED double pow(double base, double exponent) {
  const double size = std::abs(base);
  const DoubleDouble logarithm = log_parts(size);
  const double unsigned_power =
      exp_parts(product({log_or_limit(size, logarithm.high), logarithm.low}, {exponent, 0}))
          .value();
  const double of_size = select(size == 1, 1.0, select(exponent == 0, 1.0, unsigned_power));
  const double if_whole =
      select(std::trunc(exponent / 2) == exponent / 2, of_size, std::copysign(of_size, base));
  const double if_fraction = select(base < 0, select(size < kInfinity, kNaN, of_size), of_size);
  return select(std::trunc(exponent) == exponent, if_whole, if_fraction);
}

VOXAUG_HD double tanh(double x) {
  const double e = expm1(select(std::abs(x) > 20, 40.0, 2 * std::abs(x)));
  return std::copysign(e / (e + 2), x);
}

VOXAUG_HD double sigmoid(double x) {
  const double e = exp(-std::abs(x));
  return select(x < 0, e, 1.0) / (1 + e);
}

/// `quarters` right angles and `rest` radians, which are within 45 degrees of zero.
struct Angle {
  std::uint64_t quarters;
  double rest;
};

/// Angles above this need `reduce_huge_angle`.
inline constexpr double kHugeAngle = 0x1p30;

/// Subtracts the multiple of pi / 2 in three parts (Cody and Waite).
VOXAUG_HD Angle reduce_angle(double x) {
  const Rounded quarters = rounded(x * (2 * std::numbers::inv_pi));
  double rest = std::fma(-quarters.real, 0x1.921FB54442D18p0, x);
  rest = std::fma(-quarters.real, 0x1.1A62633145C07p-54, rest);
  rest = std::fma(-quarters.real, -0x1.F1976B7ED8FBCp-110, rest);
  return {static_cast<std::uint64_t>(quarters.whole), select(x == 0, x, rest)};
}

/// Multiplies by the 192 bits of 2 / pi that matter at the exponent of `x` (Payne and Hanek).
VOXAUG_HD_APART Angle reduce_huge_angle(double x) {
  static constexpr std::array<std::uint64_t, 20> kTwoOverPi{
      0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041,
      0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E,
      0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B,
      0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
      0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};
  using UInt128 = unsigned __int128;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(x));
  const UInt128 mantissa = (bits << 12U >> 12U) | (std::uint64_t{1} << 52U);
  // Bits before this one add only whole turns.
  const std::uint64_t first = (bits >> 52U) - 1013;
  const auto word = [first](unsigned k) {
    const std::uint64_t* pair = &kTwoOverPi[(first / 64) + k];
    return static_cast<std::uint64_t>(((UInt128{pair[0]} << 64U) | pair[1]) >> (64 - (first % 64)));
  };
  // The fraction of a turn, and of the nearest quarter, in 128 bits.
  UInt128 turn = (mantissa * word(0) << 64U) + (mantissa * word(1)) + (mantissa * word(2) >> 64U);
  if (x < 0) turn = -turn;
  const UInt128 beyond = turn << 2U;
  const bool falls_short = (beyond >> 127U) != 0;
  const UInt128 size = falls_short ? -beyond : beyond;
  const double fraction = (static_cast<double>(static_cast<std::uint64_t>(size >> 64U)) * 0x1p-64) +
                          (static_cast<double>(static_cast<std::uint64_t>(size)) * 0x1p-128);
  return {static_cast<std::uint64_t>(turn >> 126U) + (falls_short ? 1 : 0),
          (falls_short ? -fraction : fraction) * (std::numbers::pi / 2)};
}

/// 1 - square / (kFirst (kFirst + 1)) (1 - square / ((kFirst + 2) (kFirst + 3)) (...)).
template <int kFirst>
VOXAUG_HD double alternating_series(double square) {
  if constexpr (kFirst > 17) {
    return 1;
  } else {
    constexpr double kFactor = 1.0 / (kFirst * (kFirst + 1));
    return 1 - (square * kFactor * alternating_series<kFirst + 2>(square));
  }
}

/// The sine of `angle` plus some right angles: one gives the cosine.
VOXAUG_HD_CALLED double sin(Angle angle, unsigned more_quarters) {
  const std::uint64_t quarters = angle.quarters + more_quarters;
  const double r = angle.rest;
  const double shortfall = r * (r * r * (1.0 / 6) * alternating_series<4>(r * r));
  const double size =
      select((quarters & 1U) != 0, alternating_series<1>(r * r), select(r == 0, r, r - shortfall));
  return select((quarters & 2U) != 0, -size, size);
}

}  // namespace voxaug::detail::precise
