#include "voxaug/core/tensor.h"

#include <utility>

namespace voxaug {

using detail::require;

Tensor::Tensor(void* data, DType dtype, const Dims& shape, const Dims& strides, Device device,
               std::shared_ptr<void> owner)
    : data_(data),
      dtype_(dtype),
      device_(device),
      shape_(shape),
      strides_(strides),
      owner_(std::move(owner)) {
  require(shape.size() == strides.size(), "the shape ", shape, " and the strides ", strides,
          " differ in length");
  for (const std::int64_t length : shape) {
    require(length >= 0 && length <= kMaxAxisLength, "an axis must hold 0 to ", kMaxAxisLength,
            " elements, got the shape ", shape);
  }
}

Tensor Tensor::empty(const Dims& shape, DType dtype) {
  std::shared_ptr<void> memory = detail::allocate_host(bytes_for(shape, dtype));
  void* data = memory.get();
  return {data, dtype, shape, contiguous_strides(shape), Device::cpu(), std::move(memory)};
}

Dims Tensor::contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

std::size_t Tensor::bytes_for(const Dims& shape, DType dtype) {
  constexpr double kTebibyte = 0x1p40;
  double bound = size_of(dtype);
  for (const std::int64_t length : shape) {
    require(length >= 0, "a shape cannot be negative, got ", shape);
    bound *= static_cast<double>(std::max<std::int64_t>(length, 1));
  }
  if (bound > kTebibyte) {
    detail::fail(ErrorKind::kMemory, "a ", dtype, " array of shape ", shape,
                 " is past the limit of 1 TiB");
  }
  return static_cast<std::size_t>(shape.product()) * size_of(dtype);
}

bool Tensor::is_contiguous() const {
  std::int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return size() == 0;
    expected *= shape_[axis];
  }
  return true;
}

bool Tensor::is_dense() const {
  Dims order = Dims::swapping(rank());
  std::ranges::stable_sort(order, [this](std::int64_t a, std::int64_t b) {
    return strides_[static_cast<int>(a)] > strides_[static_cast<int>(b)];
  });
  return permute(order).is_contiguous();
}

std::span<const std::byte> Tensor::footprint() const {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] == 0) return {};
    (strides_[axis] < 0 ? lowest : highest) += (shape_[axis] - 1) * strides_[axis];
  }
  const std::int64_t element = size_of(dtype_);
  return {static_cast<const std::byte*>(data_) + (lowest * element),
          static_cast<std::size_t>((highest - lowest + 1) * element)};
}

Tensor Tensor::narrow(int axis, std::int64_t start, std::int64_t length) const {
  check_axis(axis);
  require(start >= 0 && length >= 0 && length <= shape_[axis] - start, length, " elements from ",
          start, " do not fit axis ", axis, " of the shape ", shape_);
  Tensor view = *this;
  view.shape_[axis] = length;
  if (length > 0) view.advance(start * strides_[axis]);
  return view;
}

Tensor Tensor::select(int axis, std::int64_t index) const {
  Tensor view = narrow(axis, index, 1);
  view.shape_ = shape_.without(axis);
  view.strides_ = strides_.without(axis);
  return view;
}

Tensor Tensor::flip(int axis) const {
  check_axis(axis);
  Tensor view = *this;
  if (size() > 0) view.advance((shape_[axis] - 1) * strides_[axis]);
  view.strides_[axis] = -strides_[axis];
  return view;
}

Tensor Tensor::permute(const Dims& order) const {
  require(order.size() == rank(), "the order ", order, " does not fit the shape ", shape_);
  Tensor view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    require(std::count(order.begin(), order.end(), axis) == 1, order,
            " is not an order of the axes");
  }
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape_[axis] = shape_[static_cast<int>(order[axis])];
    view.strides_[axis] = strides_[static_cast<int>(order[axis])];
  }
  return view;
}

Tensor Tensor::unsqueeze(int axis) const {
  require(axis >= 0 && axis <= rank(), "cannot insert axis ", axis, " into the shape ", shape_);
  Tensor view = *this;
  view.shape_ = shape_.with(axis, 1);
  view.strides_ = strides_.with(axis, axis < rank() ? shape_[axis] * strides_[axis] : 1);
  return view;
}

Tensor Tensor::reshape(const Dims& shape) const {
  require(is_contiguous() && shape.product() == size(), "cannot view the shape ", shape_,
          " with strides ", strides_, " as ", shape);
  return {data_, dtype_, shape, contiguous_strides(shape), device_, owner_};
}

void Tensor::check_axis(int axis) const {
  require(axis >= 0 && axis < rank(), "the shape ", shape_, " has no axis ", axis);
}

void Tensor::advance(std::int64_t elements) {
  data_ = static_cast<std::byte*>(data_) + (elements * size_of(dtype_));
}

std::int64_t Tensor::checked_offset(const Dims& position) const {
  require(device_.is_host(), "cannot index a tensor on ", device_, " from the host");
  require(position.size() == rank(), "the position ", position, " does not fit the shape ", shape_);
  std::int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    require(position[axis] >= 0 && position[axis] < shape_[axis], "the position ", position,
            " lies outside the shape ", shape_);
    offset += position[axis] * strides_[axis];
  }
  return offset;
}

}  // namespace voxaug
