#include "voxaug/plan/slabs.h"

#include <algorithm>

namespace voxaug::detail {

Tensor Slabs::empty(Backend& backend, const Dims& shape, DType dtype) {
  constexpr std::int64_t kAlignment = 256;
  constexpr std::int64_t kLargest = 128 << 20;
  const auto bytes = (static_cast<std::int64_t>(Tensor::bytes_for(shape, dtype)) + kAlignment - 1) /
                     kAlignment * kAlignment;
  if (bytes == 0 || bytes > kLargest / 4) return backend.empty(shape, dtype);
  if (slab_.device() != backend.device() || bytes > slab_.size() - used_) {
    slab_ = backend.empty({std::clamp(3 * total_, bytes, kLargest)}, DType::kUInt8);
    used_ = 0;
  }
  void* data = slab_.data<std::uint8_t>() + used_;
  used_ += bytes;
  total_ += bytes;
  return {data, dtype, shape, Tensor::contiguous_strides(shape), slab_.device(), slab_.owner()};
}

}  // namespace voxaug::detail
