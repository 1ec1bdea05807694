// The devices and streams that the package itself handles. A stream is passed as its address.

#include "bindings.h"
#include "frameworks.h"
#include "torch.h"
#include "voxaug/backend/cuda_driver.h"

namespace voxaug::python {

void bind_streams(py::module_& module) {
  using detail::Event;
  using WithoutGil = py::call_guard<py::gil_scoped_release>;

  module.def("built_with_cuda", built_with_cuda);
  module.def("require_cuda_driver", detail::require_cuda_driver);
  module.def("cuda_device_count", cuda_device_count);
  module.def("current_cuda_device", detail::current_cuda_device);
  module.def("synchronize", detail::synchronize, WithoutGil());
  module.def("call_on_gpu", [](int device, const py::function& function) {
    const detail::DeviceGuard guard(device);
    return function();
  });
  module.def("current_stream", [](std::string_view framework, int device) {
    const Framework other = framework == "cupy" ? Framework::kCupy : Framework::kNumpy;
    return reinterpret_cast<std::uintptr_t>(
        current_stream(framework == "torch" ? Framework::kTorch : other, Device::cuda(device)));
  });
  module.def("torch_stream", [](int device) { return Torch::get().stream_object(device); });
  module.def("gpu_of", [](py::handle tensor) -> py::object {
    // Asking a MetaTensor would go through its __torch_function__.
    if (dl::View view{}; Torch::get().borrow(tensor, view))
      return view.device_type == dl::kCuda ? py::object(py::int_(view.device_index)) : py::none();
    const py::object plain = Torch::get().as_plain(tensor);
    return plain.attr("is_cuda").cast<bool>() ? plain.attr("get_device")() : py::none();
  });
  module.def("record_stream",
             [](py::handle tensor, int device) { Torch::get().record_stream(tensor, device); });
  py::class_<Event>(module, "Event")
      .def(py::init([](int device, const py::int_& stream) {
        return Event(device, PyLong_AsVoidPtr(stream.ptr()));
      }))
      .def("precede", [](const Event& self,
                         const py::int_& stream) { self.precede(PyLong_AsVoidPtr(stream.ptr())); })
      .def("wait", &Event::wait, WithoutGil());
}

}  // namespace voxaug::python
