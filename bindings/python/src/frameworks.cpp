#include "frameworks.h"

#include <utility>

#include "torch.h"
#include "values.h"
#include "voxaug/backend/cuda_driver.h"

namespace voxaug::python {
namespace {

py::object cupy_helper(const char* name) { return from_package("voxaug._cupy", name); }

Tensor fresh_tensor(py::handle tensor, const Dims& shape, DType dtype, Device device) {
  dl::View view{};
  if (!Torch::get().borrow(tensor, view))
    view.data = PyLong_AsVoidPtr(tensor.attr("data_ptr")().ptr());
  return kept_by(tensor, Framework::kTorch,
                 {static_cast<std::byte*>(view.data) + view.byte_offset, dtype, shape,
                  Tensor::contiguous_strides(shape), device});
}

Tensor allocate_with(Framework framework, const Dims& shape, DType dtype, Device device) {
  const py::gil_scoped_acquire gil;
  if (framework == Framework::kCupy) {
    const detail::DeviceGuard guard(device.index);
    const py::object array = cupy_helper("empty")(to_tuple(shape), to_str(name_of(dtype)));
    void* data = PyLong_AsVoidPtr(array.attr("data").attr("ptr").ptr());
    return kept_by(array, framework,
                   {data, dtype, shape, Tensor::contiguous_strides(shape), device});
  }
  return fresh_tensor(Torch::get().empty(shape, dtype, device), shape, dtype, device);
}

}  // namespace

std::vector<Tensor> allocate_alike(std::int64_t count, const Dims& shape, DType dtype,
                                   Device device) {
  std::vector<Tensor> all;
  for (const py::handle row :
       Torch::get().empty(shape.with(0, count), dtype, device).attr("unbind"_name)())
    all.push_back(fresh_tensor(row, shape, dtype, device));
  return all;
}

Tensor kept_by(py::handle object, std::optional<Framework> framework, const Tensor& whole) {
  std::shared_ptr<PyObject> owner(object.inc_ref().ptr(),
                                  PythonOwner{.framework = framework, .whole = whole});
  return {whole.data(),    whole.dtype(),  whole.shape(),
          whole.strides(), whole.device(), std::move(owner)};
}

std::optional<Framework> allocator_of(const Tensor& tensor) {
  const auto* owner = std::get_deleter<PythonOwner>(tensor.owner());
  return owner != nullptr ? owner->framework : Framework::kNumpy;
}

void* current_stream(Framework framework, Device device) {
  if (framework == Framework::kTorch) return Torch::get().current_stream(device.index);
  return framework == Framework::kCupy
             ? PyLong_AsVoidPtr(cupy_helper("current_stream")(device.index).ptr())
             : nullptr;
}

DeviceResources resources_of(Framework framework, Device device) {
  if (framework == Framework::kNumpy) return {};
  return {.stream = current_stream(framework, device),
          .allocator = [framework, device](const Dims& shape, DType dtype) {
            return allocate_with(framework, shape, dtype, device);
          }};
}

void order(Framework first, Framework then, Device device) {
  if (first == then) return;
  void* earlier = current_stream(first, device);
  void* later = current_stream(then, device);
  if (earlier != later) detail::Event(device.index, earlier).precede(later);
}

}  // namespace voxaug::python
