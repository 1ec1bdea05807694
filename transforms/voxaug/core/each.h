#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "voxaug/core/tensor.h"

namespace voxaug {

/// An argument that is either one value for all keys or axes, or a list with a value for each. For
/// example, an `Each<double>` accepts both `1.5` and `{1.5, 1.5, 2.0}`.
template <class T>
class Each {
 public:
  Each() = default;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as literals.
  template <std::convertible_to<T> U>
  Each(U value) : values_{T(std::move(value))}, single_(true) {}
  Each(std::initializer_list<T> values) : values_(values) {}
  Each(std::vector<T> values) : values_(std::move(values)) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_single() const { return single_; }
  const std::vector<T>& values() const { return values_; }
  int size() const { return static_cast<int>(values_.size()); }
  bool empty() const { return values_.empty(); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

  T operator[](int i) const { return values_.at(single_ ? 0 : i); }

  /// Throws unless there is a single value or exactly `count` values. The error names the argument,
  /// `name`, and what is counted, `things`, such as "keys".
  void require_one_each(std::string_view name, int count, std::string_view things) const {
    detail::require(single_ || size() == count, name, " needs one value, or one for each of ",
                    count, " ", things, ", got ", size());
  }

 private:
  std::vector<T> values_;
  bool single_ = false;
};

/// Converts a flat list of numbers into one row, or a list of lists into a row for each.
template <class T>
std::vector<std::vector<T>> rows_of(const Each<Each<T>>& nested) {
  std::vector<std::vector<T>> rows;
  const bool is_flat = std::ranges::all_of(nested, &Each<T>::is_single);
  for (const Each<T>& part : nested) {
    if (rows.empty() || !is_flat) rows.emplace_back();
    rows.back().insert(rows.back().end(), part.begin(), part.end());
  }
  return rows;
}

/// The keys of a dictionary transform. Without keys, a transform takes a single array.
using Keys = Each<std::string>;

/// A size in voxels for each spatial axis. An entry that is `std::nullopt`, zero or negative keeps
/// the image's length on that axis.
using Sizes = Each<std::optional<std::int64_t>>;

/// The shape that `sizes` asks for on an image of spatial `shape`. Errors name the argument `name`.
inline Dims resolve_sizes(std::string_view name, const Sizes& sizes, const Dims& shape) {
  sizes.require_one_each(name, shape.size(), "spatial axes");
  Dims resolved = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t size = sizes[axis].value_or(0);
    detail::require(size <= kMaxAxisLength, name, " can be at most ", kMaxAxisLength, ", got ",
                    size);
    if (size > 0) resolved[axis] = size;
  }
  return resolved;
}

}  // namespace voxaug
