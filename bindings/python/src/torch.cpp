#include "torch.h"

#include <algorithm>
#include <array>
#include <string>

#include "dlpack.h"
#include "values.h"

namespace voxaug::python {

Torch::Torch(py::object module)
    : module_(std::move(module)),
      tensor_type_(module_.attr("Tensor")),
      empty_(module_.attr("empty")),
      empty_keywords_(py::make_tuple("dtype"_name, "device"_name)),
      without_overrides_(module_.attr("_C").attr("DisableTorchFunctionSubclass")) {
  for (int code = 0; code < kDTypeCount; ++code) {
    dtypes_.append(py::getattr(module_, to_str(name_of(static_cast<DType>(code))), py::none()));
  }
  const py::object capsule = py::getattr(tensor_type_, "__dlpack_c_exchange_api__", py::none());
  if (PyCapsule_IsValid(capsule.ptr(), DlpackExchange::kName) != 0) {
    const auto* exchange =
        static_cast<DlpackExchange*>(PyCapsule_GetPointer(capsule.ptr(), DlpackExchange::kName));
    if (exchange->version.major == 1 && exchange->borrow != nullptr) exchange_ = exchange;
  }
}

const Torch* Torch::if_imported() {
  // Guarded by the GIL, and never destroyed: the interpreter may be gone by then.
  static const Torch* torch = nullptr;
  if (torch == nullptr) {
    PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(), "torch"_name.ptr());
    if (module != nullptr && module != Py_None) torch = new Torch(py::module_::import("torch"));
  }
  return torch;
}

const Torch* Torch::if_installed() {
  static bool is_missing = false;  // Searching for it again would take longer than a small call.
  if (const Torch* torch = if_imported(); torch != nullptr || is_missing) return torch;
  try {
    py::module_::import("torch");
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ModuleNotFoundError)) throw;
    is_missing = true;
  }
  return if_imported();
}

bool Torch::has_gpu() {
  const Torch* torch = if_installed();
  if (torch == nullptr) return false;
  if (!torch->has_gpu_) {
    const py::object cuda = torch->module_.attr("cuda");
    const bool available = cuda.attr("is_available")().cast<bool>();
    if (available) cuda.attr("init")();
    torch->has_gpu_ = available;
  }
  return *torch->has_gpu_;
}

const Torch& Torch::get() {
  const Torch* torch = if_installed();
  if (torch == nullptr)
    detail::fail(ErrorKind::kUnsupported,
                 "the result is a torch tensor, but torch is not installed");
  return *torch;
}

bool Torch::borrow(py::handle tensor, dl::View& view) const {
  if (exchange_ == nullptr) return false;
  if (exchange_->borrow(tensor.ptr(), &view) == 0) return true;
  const std::string cause = py::str(py::error_already_set().value());
  detail::fail(ErrorKind::kValue, "expected a dense tensor with its values in memory: ",
               cause.substr(0, cause.find('\n')));
}

template <class Question>
bool Torch::ask(py::handle tensor, Question question) const {
  // A subclass's __torch_function__ would take longer than planning the whole sample.
  const py::object guard = is_plain_tensor(tensor) ? py::object() : without_overrides_();
  if (guard) guard.attr("__enter__"_name)();
  const auto answer = py::reinterpret_steal<py::object>(question(tensor.ptr()));
  if (!answer) PyErr_Clear();
  if (guard) guard.attr("__exit__"_name)(py::none(), py::none(), py::none());
  return answer.ptr() == Py_True;
}

bool Torch::tracks_gradient(py::handle tensor) const {
  const auto requires_grad = [](PyObject* self) {
    return PyObject_GetAttr(self, "requires_grad"_name.ptr());
  };
  return ask(tensor, requires_grad) && module_.attr("is_grad_enabled")().cast<bool>();
}

bool Torch::is_negated(py::handle tensor) const {
  return ask(tensor,
             [](PyObject* self) { return PyObject_CallMethodNoArgs(self, "is_neg"_name.ptr()); });
}

void* Torch::current_stream(int device) const {
  if (exchange_ == nullptr)
    return PyLong_AsVoidPtr(
        module_.attr("cuda").attr("current_stream")(device).attr("cuda_stream").ptr());
  void* stream = nullptr;
  if (exchange_->current_stream(dl::kCuda, device, &stream) != 0) throw py::error_already_set();
  return stream;
}

py::object Torch::empty(const Dims& shape, DType dtype, Device device) const {
  const py::int_ index(device.index);
  if (!devices_.contains(index)) devices_[index] = module_.attr("device")("cuda", index);
  const py::object size = to_tuple(shape);
  // Passing the lengths as separate arguments avoids an exception inside torch's argument parser.
  std::array<PyObject*, kMaxRank + 2> arguments{size.ptr()};
  for (int axis = 0; axis < shape.size(); ++axis)
    arguments.at(axis) = PyTuple_GET_ITEM(size.ptr(), axis);
  const int lengths = std::max(shape.size(), 1);
  arguments.at(lengths) = PyList_GET_ITEM(dtypes_.ptr(), static_cast<int>(dtype));
  arguments.at(lengths + 1) = PyDict_GetItem(devices_.ptr(), index.ptr());
  try {
    return steal(
        PyObject_Vectorcall(empty_.ptr(), arguments.data(), lengths, empty_keywords_.ptr()));
  } catch (const py::error_already_set& error) {
    if (!error.matches(module_.attr("cuda").attr("OutOfMemoryError"))) throw;
    py::set_error(from_package("voxaug._torch_errors", "OutOfMemoryError"), py::str(error.value()));
    throw py::error_already_set();
  }
}

py::object Torch::pinned(const Dims& shape, DType dtype) const {
  return empty_(to_tuple(shape), py::arg("dtype") = dtypes_[static_cast<int>(dtype)],
                py::arg("device") = "cpu", py::arg("pin_memory") = true);
}

py::handle Torch::stream_object(int device) const {
  const std::pair key(device, current_stream(device));
  if (!streams_.contains(key))
    streams_.emplace(key, module_.attr("cuda").attr("current_stream")(device));
  return streams_.at(key);
}

void Torch::record_stream(py::handle tensor, int device) const {
  ask(tensor, [stream = stream_object(device).ptr()](PyObject* self) {
    return PyObject_CallMethodOneArg(self, "record_stream"_name.ptr(), stream);
  });
}

py::object Torch::part_of(py::handle whole, const Tensor& part) const {
  if (part.size() == 0) return empty(part.shape(), part.dtype(), part.device());
  const py::object storage = as_plain(whole).attr("untyped_storage")();
  const auto* start = static_cast<std::byte*>(PyLong_AsVoidPtr(storage.attr("data_ptr")().ptr()));
  const std::int64_t offset =
      (static_cast<std::byte*>(part.data()) - start) / size_of(part.dtype());
  return empty({0}, part.dtype(), part.device())
      .attr("set_")(storage, offset, to_tuple(part.shape()), to_tuple(part.strides()));
}

py::object Torch::adopt(const Tensor& tensor) const {
  if (exchange_ == nullptr) return module_.attr("from_dlpack")(to_capsule(tensor, false));
  void* object = nullptr;
  if (exchange_->to_object(to_dlpack_versioned(tensor), &object) != 0)
    throw py::error_already_set();
  return steal(static_cast<PyObject*>(object));
}

py::object Torch::as_plain(py::handle tensor) const {
  return is_plain_tensor(tensor) ? py::reinterpret_borrow<py::object>(tensor)
                                 : tensor_type_.attr("as_subclass")(tensor, tensor_type_);
}

}  // namespace voxaug::python
