// Run-length encoding for lists of items. A list with a VoxelIndex for each of a million classes
// repeats one empty index almost throughout. Python shares that one object, but an Item is large,
// so in C++ a marker in the list stands for further copies of the element before it.

#pragma once

#include <cstdint>
#include <vector>

#include "voxaug/sample/sample.h"

namespace voxaug::detail {

inline constexpr std::string_view kRepeatsName = "_repeats";

/// Adds `count` further copies of the last element, as a marker if they are many.
inline void repeat_last(std::vector<Item>& list, std::int64_t count) {
  constexpr std::int64_t kMostCopies = 16;
  if (count > kMostCopies) {
    list.emplace_back(Value(Value::Dict{{std::string(kRepeatsName), count}}));
  } else {
    for (std::int64_t k = 0; k < count; ++k) list.push_back(list.back());
  }
}

/// How many copies a marker stands for. Zero for any other item.
inline std::int64_t repeats_in(const Item& item) {
  const auto* value = std::get_if<Value>(&item);
  const auto* entries = value != nullptr ? value->get_if<Value::Dict>() : nullptr;
  if (entries == nullptr || entries->size() != 1 || entries->front().first != kRepeatsName)
    return 0;
  const auto* count = entries->front().second.get_if<std::int64_t>();
  return count != nullptr ? *count : 0;
}

}  // namespace voxaug::detail
