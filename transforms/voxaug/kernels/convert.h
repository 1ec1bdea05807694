#pragma once

#include <cstdint>
#include <type_traits>

#include "voxaug/core/dtype.h"

namespace voxaug::detail {

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
inline constexpr bool kIsFloating = std::is_floating_point_v<T> || kIsHalf<T>;

/// Whether a `float` holds every value of the type.
VOXAUG_HD constexpr bool fits_float(DType dtype) {
  return size_of(dtype) <= 2 || dtype == DType::kFloat32;
}

/// Drops the fraction, with one defined answer where C++ has none: NaN gives 0, values past the
/// range of `Whole` saturate.
template <class Whole, class Real>
VOXAUG_HD Whole truncate(Real value) {
  constexpr Whole kLowest = Whole{1} << ((8 * sizeof(Whole)) - 1);
  constexpr auto kEnd = -static_cast<Real>(kLowest);
  const auto inside = static_cast<Whole>(value > -kEnd && value < kEnd ? value : Real{0});
  const Whole capped = value >= kEnd ? ~kLowest : inside;
  return value <= -kEnd ? kLowest : capped;
}

/// One element as another type, as torch casts: fractions are dropped, integers wrap around, and
/// anything but zero is true.
template <class To, class From>
VOXAUG_HD To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kIsHalf<To>) {
    return To::from(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if constexpr (std::is_same_v<To, std::uint64_t>) {
      if (value >= 0x1p63) return value < 0x1p64 ? static_cast<To>(value) : ~To{0};
    }
    using Whole = std::conditional_t<sizeof(To) <= 2, std::int32_t, std::int64_t>;
    return static_cast<To>(truncate<Whole>(value));
  } else {
    return static_cast<To>(value);
  }
}

/// Holds an element of any type exactly. Floating types use `real`, and all others `whole`.
union Wide {
  double real;
  std::int64_t whole;
};

/// Converts an element to a lane: the working type, `float` or `Wide`, of a pointwise program.
template <class Lane, class T>
VOXAUG_HD Lane to_lane(T value) {
  if constexpr (!std::is_same_v<Lane, Wide>) {
    return convert<Lane>(value);
  } else if constexpr (kIsFloating<T>) {
    return {.real = convert<double>(value)};
  } else {
    return {.whole = static_cast<std::int64_t>(value)};
  }
}

/// Converts a lane back to an element. A `Wide` must hold a value of type `T` already.
template <class T, class Lane>
VOXAUG_HD T from_lane(Lane value) {
  if constexpr (!std::is_same_v<Lane, Wide>) {
    return convert<T>(value);
  } else if constexpr (kIsFloating<T>) {
    return convert<T>(value.real);
  } else {
    return convert<T>(value.whole);
  }
}

/// Calls `visitor(U{})` with the unsigned integer of the same size, for moves that keep the bits.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Visitor>
VOXAUG_HD void visit_bits(DType dtype, const Visitor& visitor) {
  switch (size_of(dtype)) {
    case 1: return visitor(std::uint8_t{});
    case 2: return visitor(std::uint16_t{});
    case 4: return visitor(std::uint32_t{});
    default: return visitor(std::uint64_t{});
  }
}

}  // namespace voxaug::detail
