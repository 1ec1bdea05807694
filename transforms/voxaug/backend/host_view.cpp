#include "voxaug/backend/host_view.h"

#include <algorithm>
#include <cstdlib>

#include "voxaug/core/host_memory.h"

namespace voxaug::detail {

Tensor host_view(const Tensor& tensor, Context& context) {
  if (tensor.device().is_host()) return tensor;
  if (tensor.size() == 0) return Tensor::empty(tensor.shape(), tensor.dtype());
  Backend& backend = context.backend(tensor.device());
  const std::int64_t element = size_of(tensor.dtype());
  std::int64_t before = 0;
  std::int64_t bytes = element;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const std::int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis] * element;
    before += std::max<std::int64_t>(-reach, 0);
    bytes += std::abs(reach);
  }
  const std::shared_ptr<void> memory = allocate_host(bytes);
  backend.download(memory.get(), static_cast<const std::byte*>(tensor.data()) - before, bytes);
  return {static_cast<std::byte*>(memory.get()) + before,
          tensor.dtype(),
          tensor.shape(),
          tensor.strides(),
          Device::cpu(),
          memory};
}

}  // namespace voxaug::detail
