// JSON has no infinity and no NaN. Here they are {"_number_": "inf"}, "-inf" and "nan".

#pragma once

#include <string>
#include <string_view>

#include "voxaug/core/value.h"

namespace voxaug::detail {

inline constexpr int kDeepestJson = 64;

/// Takes UTF-8, with or without a byte order mark. A name that an object has twice is an error.
Value parse_json(std::string_view text);

/// Writes JSON text, in which each element of a list of objects has its own line.
std::string write_json(const Value& value);

}  // namespace voxaug::detail
