#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>
#include <utility>

#include "voxaug/core/half.h"
#include "voxaug/core/portability.h"

namespace voxaug {

/// The element type of a tensor.
enum class DType : std::uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kUInt16,
  kInt16,
  kUInt32,
  kInt32,
  kUInt64,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

inline constexpr int kDTypeCount = 13;

/// Calls `visitor(T{})` with the C++ type that `dtype` stands for.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Visitor>
VOXAUG_HD constexpr decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kBool: return visitor(bool{});
    case DType::kUInt8: return visitor(std::uint8_t{});
    case DType::kInt8: return visitor(std::int8_t{});
    case DType::kUInt16: return visitor(std::uint16_t{});
    case DType::kInt16: return visitor(std::int16_t{});
    case DType::kUInt32: return visitor(std::uint32_t{});
    case DType::kInt32: return visitor(std::int32_t{});
    case DType::kUInt64: return visitor(std::uint64_t{});
    case DType::kInt64: return visitor(std::int64_t{});
    case DType::kFloat16: return visitor(Float16{});
    case DType::kBFloat16: return visitor(BFloat16{});
    case DType::kFloat32: return visitor(float{});
    case DType::kFloat64: break;
  }
  return visitor(double{});
}

/// The DType of the C++ element type `T`.
template <class T>
consteval DType dtype_of() {
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (visit_dtype(dtype, []<class U>(U) { return std::is_same_v<U, std::remove_cv_t<T>>; })) {
      return dtype;
    }
  }
  __builtin_unreachable();  // Fails to compile: T is not an element type.
}

/// The size of one element, in bytes.
VOXAUG_HD constexpr int size_of(DType dtype) {
  return visit_dtype(dtype, [](auto element) { return static_cast<int>(sizeof(element)); });
}

VOXAUG_HD constexpr bool is_floating(DType dtype) { return dtype >= DType::kFloat16; }

namespace detail {
constexpr bool is_integer(DType dtype) { return !is_floating(dtype) && dtype != DType::kBool; }
}  // namespace detail

/// The common type of `a` and `b`, by torch's rules of type promotion.
DType promote(DType a, DType b);

/// The lowest and highest finite values, rounded to double.
std::pair<double, double> range_of(DType dtype);

/// NumPy's name for the type, such as "float32".
std::string_view name_of(DType dtype);
DType parse_dtype(std::string_view name);
std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace voxaug
