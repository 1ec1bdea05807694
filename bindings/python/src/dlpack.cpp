#include "dlpack.h"

#include <utility>

namespace voxaug::python {
namespace {

dl::Type type_of(DType dtype) {
  const dl::Code code = visit_dtype(dtype, []<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) return dl::Code::kBool;
    if constexpr (std::is_same_v<T, BFloat16>) return dl::Code::kBFloat;
    if constexpr (std::is_integral_v<T>)
      return std::is_signed_v<T> ? dl::Code::kInt : dl::Code::kUInt;
    return dl::Code::kFloat;
  });
  return {.code = code, .bits = static_cast<std::uint8_t>(8 * size_of(dtype)), .lanes = 1};
}

DType dtype_from(dl::Type type) {
  for (int code = kDTypeCount - 1; code >= 0; --code) {
    if (type_of(static_cast<DType>(code)) == type) return static_cast<DType>(code);
  }
  const int bits = type.bits;
  // This throws, and lists the types that there are.
  return parse_dtype(
      type.code == dl::Code::kComplex
          ? detail::concat("complex", bits)
          : detail::concat("DLPack code ", static_cast<int>(type.code), " of ", bits, " bits"));
}

Device device_of(const dl::View& view) {
  if (view.device_type == dl::kCpu || view.device_type == dl::kPinnedHost) return Device::cpu();
  if (view.device_type == dl::kCuda || view.device_type == dl::kManaged)
    return Device::cuda(view.device_index);
  detail::fail(ErrorKind::kUnsupported,
               "arrays must be on the CPU or a CUDA device, got DLPack device type ",
               view.device_type);
}

template <class Managed>
void release(Managed* managed) {
  if (managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
Tensor consume(py::handle capsule, Managed* managed) {
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  return to_tensor(managed->view, std::shared_ptr<Managed>(managed, release<Managed>));
}

template <class Managed>
Managed* describe(const Tensor& tensor) {
  struct Shared {
    Managed managed;
    Dims shape;
    Dims strides;
    std::shared_ptr<void> owner;
  };
  auto* shared = new Shared{
      .managed = {}, .shape = tensor.shape(), .strides = tensor.strides(), .owner = tensor.owner()};
  shared->managed.view = {.data = tensor.data(),
                          .device_type = tensor.device().is_host() ? dl::kCpu : dl::kCuda,
                          .device_index = tensor.device().index,
                          .rank = tensor.rank(),
                          .type = type_of(tensor.dtype()),
                          .shape = shared->shape.begin(),
                          .strides = shared->strides.begin(),
                          .byte_offset = 0};
  shared->managed.context = shared;
  shared->managed.deleter = [](Managed* self) { delete static_cast<Shared*>(self->context); };
  return &shared->managed;
}

template <class Managed>
py::object encapsulate(Managed* managed) {
  return py::capsule(managed, Managed::kName, [](PyObject* capsule) {
    // A consumer renames the capsule, and then calls the deleter itself.
    if (PyCapsule_IsValid(capsule, Managed::kName) != 0)
      release(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName)));
  });
}

}  // namespace

Tensor to_tensor(const dl::View& view, std::shared_ptr<void> owner) {
  const Dims shape(std::span(view.shape, view.rank));
  Dims strides = view.strides != nullptr ? Dims(std::span(view.strides, view.rank))
                                         : Tensor::contiguous_strides(shape);
  // CuPy divides a negative stride in bytes as an unsigned number. Multiplying restores its sign.
  const std::int64_t size = size_of(dtype_from(view.type));
  for (std::int64_t& stride : strides)
    stride = static_cast<std::int64_t>(static_cast<std::uint64_t>(stride) * size) / size;
  Tensor tensor(static_cast<std::byte*>(view.data) + view.byte_offset, dtype_from(view.type), shape,
                strides, device_of(view), std::move(owner));
  if (tensor.size() == 0) return tensor;
  if (view.data == nullptr)
    detail::fail(ErrorKind::kValue, "an array of shape ", shape, " has no values in memory");
  detail::require(reinterpret_cast<std::uintptr_t>(tensor.data()) % size_of(tensor.dtype()) == 0,
                  "an array of ", tensor.dtype(), " is not aligned to its elements; copy it first");
  return tensor;
}

Tensor consume_capsule(py::handle capsule, bool& read_only) {
  if (PyCapsule_IsValid(capsule.ptr(), dl::Legacy::kName) != 0) {
    return consume(
        capsule, static_cast<dl::Legacy*>(PyCapsule_GetPointer(capsule.ptr(), dl::Legacy::kName)));
  }
  auto* managed =
      static_cast<dl::Versioned*>(PyCapsule_GetPointer(capsule.ptr(), dl::Versioned::kName));
  if (managed == nullptr) throw py::error_already_set();
  if (managed->version.major != 1)
    detail::fail(ErrorKind::kUnsupported, "expected DLPack 1, got version ",
                 managed->version.major);
  read_only = (managed->flags & dl::kReadOnlyFlag) != 0;
  return consume(capsule, managed);
}

dl::Versioned* share(const Tensor& tensor) {
  auto* managed = describe<dl::Versioned>(tensor);
  managed->version = {.major = 1, .minor = 0};
  return managed;
}

py::object to_capsule(const Tensor& tensor, bool versioned) {
  return versioned ? encapsulate(share(tensor)) : encapsulate(describe<dl::Legacy>(tensor));
}

}  // namespace voxaug::python
