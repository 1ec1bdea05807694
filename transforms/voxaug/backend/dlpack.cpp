#include "voxaug/backend/dlpack.h"

#include <utility>

#include "voxaug/backend/backend.h"
#include "voxaug/backend/dlpack_abi.h"

namespace voxaug {
namespace {

namespace dl = detail::dl;

dl::Type dlpack_type_of(DType dtype) {
  const dl::Code code = visit_dtype(dtype, []<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) return dl::Code::kBool;
    if constexpr (std::is_same_v<T, BFloat16>) return dl::Code::kBFloat;
    if constexpr (std::is_integral_v<T>)
      return std::is_signed_v<T> ? dl::Code::kInt : dl::Code::kUInt;
    return dl::Code::kFloat;
  });
  return {.code = code, .bits = static_cast<std::uint8_t>(8 * size_of(dtype)), .lanes = 1};
}

DType dtype_from_dlpack(dl::Type type) {
  for (int code = kDTypeCount - 1; code >= 0; --code) {
    if (dlpack_type_of(static_cast<DType>(code)) == type) return static_cast<DType>(code);
  }
  if (type.lanes != 1)
    detail::fail(ErrorKind::kUnsupported, "DLPack elements must be scalars, got ", type.lanes,
                 " lanes");
  const int bits = type.bits;
  // This throws, and lists the types that there are.
  return parse_dtype(
      type.code == dl::Code::kComplex
          ? detail::concat("complex", bits)
          : detail::concat("DLPack code ", static_cast<int>(type.code), " of ", bits, " bits"));
}

Device device_from_dlpack(const dl::View& view) {
  if (view.device_type == dl::kCpu || view.device_type == dl::kPinnedHost) return Device::cpu();
  if (view.device_type == dl::kCuda || view.device_type == dl::kManaged)
    return Device::cuda(view.device_index);
  detail::fail(ErrorKind::kUnsupported,
               "arrays must be on the CPU or a CUDA device, got DLPack device type ",
               view.device_type);
}

template <class Managed>
std::shared_ptr<Managed> take_over(void* managed) {
  detail::require(managed != nullptr, "from_dlpack needs a tensor, got a null pointer");
  return {static_cast<Managed*>(managed), dl::release<Managed>};
}

template <class Managed>
Managed* export_as(const Tensor& tensor) {
  struct Shared {
    Managed managed;
    Dims shape;
    Dims strides;
    std::shared_ptr<void> owner;
  };
  Device device = tensor.device();
  if (device == Device::cuda()) device.index = detail::current_cuda_device();
  auto* shared = new Shared{
      .managed = {}, .shape = tensor.shape(), .strides = tensor.strides(), .owner = tensor.owner()};
  shared->managed.view = {.data = tensor.data(),
                          .device_type = device.is_host() ? dl::kCpu : dl::kCuda,
                          .device_index = device.index,
                          .rank = tensor.rank(),
                          .type = dlpack_type_of(tensor.dtype()),
                          .shape = shared->shape.begin(),
                          .strides = shared->strides.begin(),
                          .byte_offset = 0};
  shared->managed.context = shared;
  shared->managed.deleter = [](Managed* self) { delete static_cast<Shared*>(self->context); };
  return &shared->managed;
}

}  // namespace

Tensor dl::to_tensor(const View& view, std::shared_ptr<void> owner) {
  require(view.rank >= 0, "a DLPack tensor cannot have ", view.rank, " axes");
  const Dims shape(std::span(view.shape, view.rank));
  Dims strides = view.strides != nullptr ? Dims(std::span(view.strides, view.rank))
                                         : Tensor::contiguous_strides(shape);
  // CuPy divides a negative stride in bytes as an unsigned number. Multiplying restores its sign.
  const std::int64_t size = size_of(dtype_from_dlpack(view.type));
  for (std::int64_t& stride : strides)
    stride = static_cast<std::int64_t>(static_cast<std::uint64_t>(stride) * size) / size;
  Tensor tensor(static_cast<std::byte*>(view.data) + view.byte_offset, dtype_from_dlpack(view.type),
                shape, strides, device_from_dlpack(view), std::move(owner));
  if (tensor.size() == 0) return tensor;
  if (view.data == nullptr)
    fail(ErrorKind::kValue, "an array of shape ", shape, " has no values in memory");
  require(reinterpret_cast<std::uintptr_t>(tensor.data()) % size_of(tensor.dtype()) == 0,
          "an array of ", tensor.dtype(), " is not aligned to its elements; copy it first");
  return tensor;
}

Tensor from_dlpack(DLManagedTensor* managed) {
  const auto owner = take_over<dl::Legacy>(managed);
  return dl::to_tensor(owner->view, owner);
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  const auto owner = take_over<dl::Versioned>(managed);
  if (owner->version.major != 1)
    detail::fail(ErrorKind::kUnsupported, "expected DLPack 1, got version ", owner->version.major);
  return dl::to_tensor(owner->view, owner);
}

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  return reinterpret_cast<DLManagedTensor*>(export_as<dl::Legacy>(tensor));
}

DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor) {
  auto* managed = export_as<dl::Versioned>(tensor);
  managed->version = {.major = 1, .minor = 0};
  return reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

}  // namespace voxaug
