// A Value as bytes. Unlike JSON, that keeps arrays, NaN and strings that are not UTF-8.

#pragma once

#include <string>
#include <string_view>

#include "voxaug/core/value.h"

namespace voxaug::detail {

/// Any arrays in `value` must be on the host.
std::string encode_value(const Value& value);
Value decode_value(std::string_view bytes);

/// The `T` that `value` holds. Throws if it holds something else.
template <class T>
const T& held(const Value& value) {
  const T* contents = value.get_if<T>();
  require(contents != nullptr, "a stored value is of the wrong kind");
  return *contents;
}

inline std::span<const std::byte> bytes_in(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace voxaug::detail
