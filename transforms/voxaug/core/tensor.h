#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "voxaug/core/device.h"
#include "voxaug/core/dims.h"
#include "voxaug/core/dtype.h"

namespace voxaug {

/// The longest axis that kernels can address. The number of elements is not bound by it.
inline constexpr std::int64_t kMaxAxisLength = (std::int64_t{1} << 31U) - 1024;

/// A strided view of memory on some device. Copies share the memory and keep its owner alive.
class Tensor {
 public:
  Tensor() = default;

  /// Views existing memory. Strides count elements and may be negative or zero.
  Tensor(void* data, DType dtype, const Dims& shape, const Dims& strides, Device device = {},
         std::shared_ptr<void> owner = nullptr);

  /// Views C-ordered memory that the caller keeps alive.
  template <class T>
  static Tensor wrap(T* data, const Dims& shape, Device device = {}) {
    return {data, dtype_of<T>(), shape, contiguous_strides(shape), device};
  }

  /// Uninitialised C-ordered host memory.
  static Tensor empty(const Dims& shape, DType dtype);

  /// A C-ordered host copy of `values`.
  template <class T>
  static Tensor copy_of(std::span<const T> values, const Dims& shape) {
    detail::require(std::ssize(values) == shape.product(), values.size(),
                    " values cannot fill the shape ", shape);
    Tensor tensor = empty(shape, dtype_of<T>());
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }

  static Dims contiguous_strides(const Dims& shape);

  /// The size in bytes of a dense array. Throws for a negative length or for more than 1 TiB, so
  /// call it before allocating.
  static std::size_t bytes_for(const Dims& shape, DType dtype);

  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  int rank() const { return shape_.size(); }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  std::int64_t size() const { return shape_.product(); }
  std::size_t bytes() const { return static_cast<std::size_t>(size()) * size_of(dtype_); }
  const std::shared_ptr<void>& owner() const { return owner_; }

  /// The element at position zero.
  void* data() const { return data_; }

  template <class T>
  T* data() const {
    detail::require(dtype_ == dtype_of<T>(), "expected ", dtype_of<T>(), " elements, got ", dtype_);
    return static_cast<T*>(data_);
  }

  /// Reads or writes one element of a host tensor, with checks. Not for inner loops.
  template <class T>
  T& at(const Dims& position) const {
    return data<T>()[checked_offset(position)];
  }

  /// Whether the elements lie in C order without gaps.
  bool is_contiguous() const;

  /// Whether the elements fill a block that starts at `data()`, in any order of the axes.
  bool is_dense() const;

  /// The memory from its lowest element to its highest, with any gaps.
  std::span<const std::byte> footprint() const;

  /// A view of `length` elements along `axis`, from `start` on.
  Tensor narrow(int axis, std::int64_t start, std::int64_t length) const;
  /// A view of the slice at `index` along `axis`, without that axis.
  Tensor select(int axis, std::int64_t index) const;
  Tensor flip(int axis) const;
  /// Axis k of the result is axis `order[k]` of this.
  Tensor permute(const Dims& order) const;
  Tensor unsqueeze(int axis) const;
  /// Needs a contiguous tensor.
  Tensor reshape(const Dims& shape) const;

 private:
  void check_axis(int axis) const;
  void advance(std::int64_t elements);
  std::int64_t checked_offset(const Dims& position) const;

  void* data_ = nullptr;
  DType dtype_ = DType::kFloat32;
  Device device_;
  Dims shape_{0};
  Dims strides_{1};
  std::shared_ptr<void> owner_;
};

namespace detail {

/// Uninitialised host memory, aligned for any element type.
///
/// Large blocks are recycled, up to 512 MiB: faulting in fresh pages costs more than filling them.
std::shared_ptr<void> allocate_host(std::size_t bytes);

}  // namespace detail
}  // namespace voxaug
