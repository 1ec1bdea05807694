// Logarithm, exponential and power from plain arithmetic. Unlike the standard library's, they give
// the same bits on every machine and on the GPU, and a loop over them is vectorised.

#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "voxaug/core/portability.h"

namespace voxaug::detail {

template <class Real>
struct FloatLayout {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  using Whole = std::make_signed_t<Bits>;
  static constexpr unsigned kMantissa = std::numeric_limits<Real>::digits - 1;
  static constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;

  VOXAUG_HD static Real power_of_two(Whole exponent) {
    return std::bit_cast<Real>(static_cast<Bits>(exponent + kBias) << kMantissa);
  }

  struct Split {
    Whole whole;
    Real rest;
  };
  /// Splits `x` into the nearest whole number and the remainder.
  VOXAUG_HD static Split split(Real x) {
    // Adding this rounds to a whole number, and leaves that in the low bits.
    constexpr Real kRounder = Real{1.5} * static_cast<Real>(std::uint64_t{1} << kMantissa);
    const Real rounded = x + kRounder;
    return {static_cast<Whole>(std::bit_cast<Bits>(rounded) - std::bit_cast<Bits>(kRounder)),
            x - (rounded - kRounder)};
  }
};

/// `condition ? a : b` with bit masks. GCC turns a series of conditionals into branches that it
/// cannot vectorise.
template <class Real>
VOXAUG_HD Real select(bool condition, Real a, Real b) {
#ifdef __CUDA_ARCH__
  return condition ? a : b;
#else
  using Bits = FloatLayout<Real>::Bits;
  const Bits mask = Bits{0} - static_cast<Bits>(condition);
  return std::bit_cast<Real>((std::bit_cast<Bits>(a) & mask) | (std::bit_cast<Bits>(b) & ~mask));
#endif
}

/// The sum of `square`^k / (2k + 1) from `kFirst` up to `kLast`, over `square`^`kFirst`.
template <int kFirst, int kLast, class Real>
VOXAUG_HD Real artanh_series(Real square) {
  constexpr Real kTerm = Real{1} / ((2 * kFirst) + 1);
  if constexpr (kFirst == kLast) {
    return kTerm;
  } else {
    return kTerm + (square * artanh_series<kFirst + 1, kLast>(square));
  }
}

/// 1 + x / kFirst (1 + x / (kFirst + 1) (...)).
template <int kFirst, int kLast, class Real>
VOXAUG_HD Real exponential_series(Real x) {
  if constexpr (kFirst > kLast) {
    return 1;
  } else {
    constexpr Real kFactor = Real{1} / kFirst;
    return 1 + (x * kFactor * exponential_series<kFirst + 1, kLast>(x));
  }
}

/// `a / b`, where `b` is near 1 and `a` is zero or far from the least and the greatest floats.
/// These are the steps of a GPU's own division, without its branch for extreme operands.
template <class Real>
VOXAUG_HD Real unchecked_divide(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    float inverse = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    inverse = fmaf(inverse, fmaf(-b, inverse, 1), inverse);
    const float rough = a * inverse;
    return fmaf(inverse, fmaf(-b, rough, a), rough);
  } else
#endif
    return a / b;
}

/// For a positive, finite `x`.
template <class Real>
VOXAUG_HD Real logarithm(Real x) {
  using Layout = FloatLayout<Real>;
  using Bits = Layout::Bits;
  constexpr auto kLowestMantissa = std::bit_cast<Bits>(std::numbers::sqrt2_v<Real> / 2);
  constexpr int kLift = 64;
  const bool subnormal = x < std::numeric_limits<Real>::min();
  const auto bits =
      std::bit_cast<Bits>(x * select(subnormal, Layout::power_of_two(kLift), Real{1}));
  // NOLINTNEXTLINE(bugprone-signed-bitwise): the shift keeps the sign.
  const auto exponent = static_cast<Layout::Whole>(bits - kLowestMantissa) >> Layout::kMantissa;
  const auto mantissa =
      std::bit_cast<Real>(bits - (static_cast<Bits>(exponent) << Layout::kMantissa));
  const Real t = unchecked_divide(mantissa - 1, mantissa + 1);
  return ((static_cast<Real>(exponent) - select<Real>(subnormal, kLift, 0)) *
          std::numbers::ln2_v<Real>)+(2 * t * artanh_series<0, sizeof(Real) == 4 ? 4 : 10>(t * t));
}

template <class Real>
VOXAUG_HD Real exponential(Real x) {
  using Layout = FloatLayout<Real>;
  constexpr Real kLimit = (2 * Layout::kBias) - 4;
  Real twos = x * std::numbers::log2e_v<Real>;
  twos = select(twos < -kLimit, -kLimit, twos);
  twos = select(twos > kLimit, kLimit, twos);
  const auto [whole, fraction] = Layout::split(twos);
  const Real rest = fraction * std::numbers::ln2_v<Real>;
  // The power of two is applied in two factors, so that overflow and underflow are right.
  return exponential_series<1, sizeof(Real) == 4 ? 7 : 13>(rest) * Layout::power_of_two(whole / 2) *
         Layout::power_of_two(whole - (whole / 2));
}

/// The sum of (x ln 2)^k / k! from `kFirst` up to `kLast`, over x^`kFirst`.
template <int kFirst, int kLast, class Real>
VOXAUG_HD Real power_of_two_series(Real x) {
  constexpr auto kTerm = [] {
    double term = 1;
    for (int k = 1; k <= kFirst; ++k) term *= std::numbers::ln2 / k;
    return static_cast<Real>(term);
  }();
  if constexpr (kFirst == kLast) {
    return kTerm;
  } else {
    return kTerm + (x * power_of_two_series<kFirst + 1, kLast>(x));
  }
}

/// 1 / (1 + exp(-x)). It takes half the operations of `exponential`, but loses the smallest
/// results.
template <class Real>
VOXAUG_HD Real logistic(Real x) {
  using Layout = FloatLayout<Real>;
  Real twos = x * -std::numbers::log2e_v<Real>;
  twos = select<Real>(twos < 2 - Layout::kBias, 2 - Layout::kBias, twos);
  twos = select<Real>(twos > Layout::kBias + 1, Layout::kBias + 1, twos);  // That gives infinity.
  const auto [whole, rest] = Layout::split(twos);
  return 1 / (1 + (power_of_two_series<0, sizeof(Real) == 4 ? 6 : 13>(rest) *
                   Layout::power_of_two(whole)));
}

/// As in C, a negative base needs a whole exponent, and gives NaN with any other.
template <class Real>
VOXAUG_HD Real power(Real base, Real exponent) {
  constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();
  const auto by_exponent = [exponent](Real if_positive, Real if_negative) {
    return select(exponent > 0, if_positive, select(exponent < 0, if_negative, Real{1}));
  };
  const Real size = std::abs(base);
  const Real usual = exponential(exponent * logarithm(size));
  const Real unsigned_power =
      select(size > 0, select(size < kInfinity, usual, by_exponent(kInfinity, 0)),
             select(size == 0, by_exponent(0, kInfinity), kNaN));
  const Real sign = select(std::trunc(exponent / 2) == exponent / 2, Real{1},
                           select(std::trunc(exponent) == exponent, Real{-1}, kNaN));
  return select(base < 0, sign * unsigned_power, unsigned_power);
}

}  // namespace voxaug::detail
