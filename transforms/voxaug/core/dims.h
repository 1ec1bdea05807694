#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <span>

#include <optional>
#include "voxaug/core/error.h"

namespace voxaug {

inline constexpr int kMaxRank = 8;

/// One integer for each axis (a shape, strides or a position), held without allocating.
class Dims {
 public:
  using value_type = std::int64_t;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values)
      : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  static Dims filled(int rank, std::int64_t value) {
    Dims dims;
    detail::require(rank <= kMaxRank, "an array can have at most ", kMaxRank, " axes");
    dims.values_.fill(value);
    dims.size_ = std::max(rank, 0);
    return dims;
  }

  /// The order of `rank` axes that exchanges `a` and `b`, and leaves the others in place.
  static Dims swapping(int rank, int a = 0, int b = 0) {
    Dims order;
    for (int axis = 0; axis < rank; ++axis) order.push_back(axis == a ? b : (axis == b ? a : axis));
    return order;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return values_.data() + size_; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }

  void push_back(std::int64_t value) {
    detail::require(size_ < kMaxRank, "an array can have at most ", kMaxRank, " axes");
    values_[size_++] = value;
  }

  /// Returns a copy with `inserted` added at position `axis`.
  Dims with(int axis, std::int64_t inserted) const {
    Dims result = *this;
    result.push_back(inserted);
    std::rotate(result.begin() + axis, result.end() - 1, result.end());
    return result;
  }

  /// Returns a copy with the entry at `axis` removed.
  Dims without(int axis) const {
    Dims result = *this;
    std::copy(begin() + axis + 1, end(), result.begin() + axis);
    --result.size_;
    return result;
  }

  std::int64_t product() const {
    std::int64_t result = 1;
    for (const std::int64_t value : *this) result *= value;
    return result;
  }

  friend bool operator==(const Dims& a, const Dims& b) { return std::ranges::equal(a, b); }

  friend std::ostream& operator<<(std::ostream& out, const Dims& dims) {
    out << '(';
    for (int axis = 0; axis < dims.size(); ++axis) out << (axis > 0 ? ", " : "") << dims[axis];
    return out << ')';
  }

 private:
  std::array<std::int64_t, kMaxRank> values_{};
  int size_ = 0;
};

/// Converts a flat C-order index into a position in `shape`, as `numpy.unravel_index` does.
inline Dims unravel(std::int64_t index, const Dims& shape) {
  Dims position = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

/// Says which axis of an array holds its channels. `axis` is empty if the array has no channel
/// axis.
struct ChannelDim {
  std::optional<int> axis;
};

}  // namespace voxaug
