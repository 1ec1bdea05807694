#include "array_bridge.h"

#include <algorithm>
#include <map>
#include <utility>

#include "dlpack.h"
#include "numpy.h"
#include "torch.h"
#include "voxaug/backend/cuda_driver.h"
#include "voxaug/plan/plan.h"
#include "voxaug/plan/queue.h"

namespace voxaug::python {
namespace {

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         (a.strides() == b.strides() || (a.is_contiguous() && b.is_contiguous()));
}

bool is_cupy(py::handle object) {
  PyObject* cupy = PyDict_GetItem(PyImport_GetModuleDict(), "cupy"_name.ptr());
  return cupy != nullptr && cupy != Py_None &&
         py::isinstance(object, py::handle(cupy).attr("ndarray"));
}

py::object dlpack_capsule(py::handle object, const py::dict& arguments) {
  try {
    return object.attr("__dlpack__")(**arguments, py::arg("max_version") = py::make_tuple(1, 0));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return object.attr("__dlpack__")(**arguments);
  }
}

/// Holds `tensors` until the work now on `stream` is done, without waiting for that.
void keep_until_done(std::vector<Tensor> tensors, Device device, void* stream) {
  const py::capsule held(new std::vector(std::move(tensors)),
                         [](void* kept) { delete static_cast<std::vector<Tensor>*>(kept); });
  from_package("voxaug._lifetime", "keep_until")(detail::Event(device.index, stream), held);
}

}  // namespace

ArrayBridge::ArrayBridge(bool prefer_torch)
    : prefer_torch_(prefer_torch), context_([this](Device device) {
        const py::gil_scoped_acquire gil;
        return resources_of(serve_gpu(Framework::kNumpy), device);
      }) {}

// The inputs are given back here, because a call that fails may have queued work too.
// NOLINTNEXTLINE(bugprone-exception-escape): the report throws only if pybind11 is misused.
ArrayBridge::~ArrayBridge() {
  try {
    give_back_inputs();
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("voxaug, giving back the inputs of a call");
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    PyErr_WriteUnraisable(nullptr);
  }
}

std::optional<Array> ArrayBridge::try_import(py::handle object) {
  if (std::optional<Array> tensor = import_torch(object)) return tensor;
  if (is_ndarray(object)) {
    const py::object array = addressable(object);
    return Array{.tensor = kept_by(array, Framework::kNumpy, view_ndarray(array, nullptr)),
                 .read_only = !is_writeable(array)};
  }
  if (!py::hasattr(object, "__dlpack__"_name)) return std::nullopt;
  if (is_cupy(object)) return import_dlpack(object, Framework::kCupy);
  if (py::isinstance<DeviceArray>(object)) {
    return Array{.tensor = receive(
                     kept_by(object, Framework::kNumpy, object.cast<const DeviceArray&>().tensor))};
  }
  if (py::isinstance(object, from_package("voxaug._image", "Wrapped"))) {
    Array array = import(object.attr("array"_name), "what it wraps");
    array.framework = Framework::kNumpy;
    return array;
  }
  return import_dlpack(object, std::nullopt);
}

Array ArrayBridge::import(py::handle object, std::string_view what) {
  std::optional<Array> array = try_import(object);
  if (!array)
    detail::fail(ErrorKind::kType, what, " must be an array, got ", Py_TYPE(object.ptr())->tp_name);
  return *std::move(array);
}

std::optional<Array> ArrayBridge::import_torch(py::handle object) {
  const Torch* torch = Torch::if_imported();
  if (torch == nullptr || !torch->is_tensor(object)) return std::nullopt;
  py::object resolved;
  if (torch->is_negated(object)) object = resolved = torch->as_plain(object).attr("resolve_neg")();
  if (dl::View view{}; torch->borrow(object, view)) {
    return Array{.tensor = receive(kept_by(object, Framework::kTorch, to_tensor(view, nullptr))),
                 .framework = Framework::kTorch};
  }
  return import_dlpack(torch->as_plain(object).attr("detach")(), Framework::kTorch);
}

Array ArrayBridge::import_dlpack(py::handle object, std::optional<Framework> framework) {
  const py::tuple place = object.attr("__dlpack_device__")();
  const auto device_type = place[0].cast<int>();
  Array array{.framework = framework.value_or(Framework::kNumpy)};
  py::dict arguments;
  std::optional<detail::DeviceGuard> guard;  // DLPack producers use the current GPU.
  if (device_type == dl::kCuda || device_type == dl::kManaged) {
    const Device device = Device::cuda(place[1].cast<int>());
    const Framework server = serve_gpu(array.framework);
    guard.emplace(device.index);
    // To DLPack, -1 says that we order the streams ourselves, and 1 is the default stream.
    arguments["stream"] = -1;
    if (!framework) {
      void* stream = current_stream(server, device);
      detail::refuse_captured_stream(stream);
      arguments["stream"] = std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream), 1);
    }
  }
  const Tensor tensor = consume_capsule(dlpack_capsule(object, arguments), array.read_only);
  array.tensor = receive(kept_by(object, framework, tensor));
  return array;
}

Tensor ArrayBridge::receive(Tensor tensor) {
  if (tensor.device().is_host()) return tensor;
  if (const std::optional<Framework> framework = allocator_of(tensor))
    order(*framework, serve_gpu(*framework), tensor.device());
  return gpu_inputs_.emplace_back(std::move(tensor));
}

void ArrayBridge::give_back_inputs(bool keeps_reading) {
  const Framework server = gpu_framework_.value_or(Framework::kNumpy);
  std::map<int, std::vector<Tensor>> of_unknown_streams;
  for (const Tensor& input : gpu_inputs_) {
    const std::optional<Framework> framework = allocator_of(input);
    if (framework) {
      order(server, *framework, input.device());
    } else {
      of_unknown_streams[input.device().index].push_back(input);
    }
    // It may have been allocated on another stream than the current one.
    if (framework == Framework::kTorch)
      Torch::get().record_stream(object_of(input), input.device().index);
  }
  for (auto& [index, inputs] : of_unknown_streams) {
    const Device device = Device::cuda(index);
    keep_until_done(std::move(inputs), device, current_stream(server, device));
  }
  if (!keeps_reading) gpu_inputs_.clear();
}

Framework ArrayBridge::serve_gpu(Framework candidate) {
  if (!gpu_framework_) {
    detail::current_cuda_device();  // In a forked worker, raise our error before the framework's.
    const bool stays_cupy = candidate == Framework::kCupy && !prefer_torch_;
    gpu_framework_ = !stays_cupy && Torch::has_gpu() ? Framework::kTorch : candidate;
  }
  return *gpu_framework_;
}

Framework ArrayBridge::result_framework(Framework wanted) const {
  if (wanted == Framework::kCupy) return wanted;
  if (Torch::has_gpu()) return Framework::kTorch;
  if (wanted == Framework::kNumpy) return wanted;
  Torch::get();  // Throws if it is not even installed.
  return gpu_framework_.value_or(Framework::kNumpy);
}

Tensor ArrayBridge::safe_for(Framework framework, const Tensor& tensor) const {
  const Device device = tensor.device();
  const std::optional<Framework> allocator = allocator_of(tensor);
  if (allocator == framework) return tensor;
  // Sharing a stream is enough, except for torch, whose record_stream ignores foreign memory.
  if (allocator && framework != Framework::kTorch &&
      current_stream(*allocator, device) == current_stream(framework, device))
    return tensor;
  const Framework server = gpu_framework_.value_or(allocator.value_or(framework));
  Context context([framework](Device where) { return resources_of(framework, where); });
  Queue queue(context);
  Plan copy(tensor);
  copy.detach();
  order(server, framework, device);
  Tensor own = copy.resolve(queue);
  order(framework, server, device);
  return own;
}

bool ArrayBridge::is_input(const Tensor& tensor, py::handle object) {
  const auto* owner = std::get_deleter<PythonOwner>(tensor.owner());
  return owner != nullptr && object_of(tensor).is(object) && is_same_view(owner->whole, tensor);
}

py::object ArrayBridge::to_python(const Tensor& result, Framework wanted) const {
  const bool on_host = result.device().is_host();
  const Framework on_host_as = wanted == Framework::kCupy ? Framework::kNumpy : wanted;
  const Framework framework = on_host ? on_host_as : result_framework(wanted);
  const Tensor tensor = on_host ? result : safe_for(framework, result);
  const auto* owner = std::get_deleter<PythonOwner>(tensor.owner());
  const bool is_own = owner != nullptr && owner->framework == framework;
  if (is_own && is_same_view(owner->whole, tensor)) {
    return framework == Framework::kTorch ? Torch::get().as_plain(object_of(tensor))
                                          : py::reinterpret_borrow<py::object>(object_of(tensor));
  }
  if (on_host)
    return framework == Framework::kTorch ? Torch::get().adopt(tensor) : to_ndarray(tensor);
  switch (framework) {
    case Framework::kTorch: return Torch::get().part_of(object_of(tensor), tensor);
    case Framework::kCupy: return from_package("cupy", "from_dlpack")(to_capsule(tensor, false));
    case Framework::kNumpy: break;
  }
  return py::cast(DeviceArray{tensor});
}

}  // namespace voxaug::python
