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
};

/// `condition ? a : b` by masks. GCC turns a row of conditionals into branches that it cannot
/// vectorise.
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
  const Real t = (mantissa - 1) / (mantissa + 1);
  return ((static_cast<Real>(exponent) - select<Real>(subnormal, kLift, 0)) *
          std::numbers::ln2_v<Real>)+(2 * t * artanh_series<0, sizeof(Real) == 4 ? 4 : 10>(t * t));
}

template <class Real>
VOXAUG_HD Real exponential(Real x) {
  using Layout = FloatLayout<Real>;
  constexpr Real kLimit = (2 * Layout::kBias) - 4;
  // Adding this rounds to a whole number, and leaves that in the low bits.
  constexpr Real kRounder = Real{1.5} * static_cast<Real>(std::uint64_t{1} << Layout::kMantissa);
  Real twos = x * std::numbers::log2e_v<Real>;
  twos = select(twos < -kLimit, -kLimit, twos);
  twos = select(twos > kLimit, kLimit, twos);
  const Real rounded = twos + kRounder;
  const Real rest = (twos - (rounded - kRounder)) * std::numbers::ln2_v<Real>;
  const auto whole = static_cast<Layout::Whole>(std::bit_cast<typename Layout::Bits>(rounded) -
                                                std::bit_cast<typename Layout::Bits>(kRounder));
  // In two factors, so that overflow and underflow come about as they should.
  return exponential_series<1, sizeof(Real) == 4 ? 7 : 13>(rest) * Layout::power_of_two(whole / 2) *
         Layout::power_of_two(whole - (whole / 2));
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
