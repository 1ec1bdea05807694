#include "voxaug/formats/stored_image.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "voxaug/backend/threads.h"

namespace voxaug::detail {
namespace {

/// The side of a square that stays in the cache while it is transposed.
constexpr std::int64_t kTile = 64;

template <class From>
class Copier {
 public:
  using To = std::conditional_t<std::is_arithmetic_v<From>, From, float>;

  explicit Copier(const Tensor& source) : shape_(source.shape()), from_strides_(source.strides()) {
    std::int64_t stride = 1;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      to_strides_.push_back(stride);
      stride *= shape_[axis];
      // A short axis, such as one of channels, would make poor tiles.
      const bool is_denser = std::abs(from_strides_[axis]) < std::abs(from_strides_[grain_]);
      if (is_denser && shape_[axis] >= kTile / 8) grain_ = axis;
    }
  }

  /// Threads share the longest axis that neither a row nor a tile runs along.
  void copy_all(const From* from, To* to) {
    int shared = 0;
    for (int axis = 1; axis < shape_.size(); ++axis) {
      if (axis != grain_ && (shared == 0 || shape_[axis] >= shape_[shared])) shared = axis;
    }
    if (shared == 0) return copy(from, to);
    parallel_for(std::exchange(shape_[shared], 1), [&](std::int64_t k) {
      copy(from + (k * from_strides_[shared]), to + (k * to_strides_[shared]));
    });
  }

 private:
  /// Copies the axes from `axis` on, at one position of those before it.
  void copy(const From* from, To* to, int axis = 1) const {
    if (axis < shape_.size()) {
      const std::int64_t length = axis == grain_ ? 1 : shape_[axis];
      for (std::int64_t k = 0; k < length; ++k) {
        copy(from + (k * from_strides_[axis]), to + (k * to_strides_[axis]), axis + 1);
      }
    } else if (grain_ == 0) {
      copy_row(from, to);
    } else {
      transpose_plane(from, to);
    }
  }

  void copy_row(const From* from, To* to) const {
    const std::int64_t length = shape_[0];
    const std::int64_t stride = from_strides_[0];
    for (std::int64_t x = 0; x < length; ++x) to[x] = static_cast<To>(from[x * stride]);
  }

  void transpose_plane(const From* from, To* to) const {
    for (std::int64_t x = 0; x < shape_[0]; x += kTile) {
      for (std::int64_t g = 0; g < shape_[grain_]; g += kTile) {
        transpose_tile(from + (x * from_strides_[0]) + (g * from_strides_[grain_]),
                       to + x + (g * to_strides_[grain_]), std::min(kTile, shape_[0] - x),
                       std::min(kTile, shape_[grain_] - g));
      }
    }
  }

  /// Goes through a buffer, so that both sides are walked along their rows. Rows a power of two
  /// apart, as in a 512 x 512 scan, would otherwise evict each other from the cache.
  void transpose_tile(const From* from, To* to, std::int64_t width, std::int64_t height) const {
    std::array<std::array<To, kTile>, kTile> tile;
    const std::int64_t stride = from_strides_[grain_];
    for (std::int64_t x = 0; x < width; ++x) {
      const From* row = from + (x * from_strides_[0]);
      for (std::int64_t g = 0; g < height; ++g) tile[g][x] = static_cast<To>(row[g * stride]);
    }
    for (std::int64_t g = 0; g < height; ++g) {
      std::copy_n(tile[g].begin(), width, to + (g * to_strides_[grain_]));
    }
  }

  Dims shape_;
  Dims from_strides_;
  Dims to_strides_;
  /// The axis along which the source is read.
  int grain_ = 0;
};

}  // namespace

DType stored_dtype(DType dtype) {
  if (dtype == DType::kFloat16 || dtype == DType::kBFloat16) return DType::kFloat32;
  return dtype == DType::kBool ? DType::kUInt8 : dtype;
}

Bytes in_fortran_order(const Tensor& source, std::size_t offset) {
  Bytes copy =
      Bytes::allocate(offset + Tensor::bytes_for(source.shape(), stored_dtype(source.dtype())));
  std::ranges::fill(copy.view.first(offset), std::byte{0});
  visit_dtype(source.dtype(), [&]<class From>(From) {
    auto* to = reinterpret_cast<Copier<From>::To*>(copy.view.data() + offset);
    Copier<From>(source).copy_all(source.data<From>(), to);
  });
  return copy;
}

}  // namespace voxaug::detail
