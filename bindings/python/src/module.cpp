#include "bindings.h"
#include "voxaug/backend/threads.h"
#include "voxaug/core/version.h"
#include "voxaug/plan/fields.h"

namespace voxaug::python {
namespace {

const char* python_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kType: return "WrongTypeError";
    case ErrorKind::kMissingKey: return "MissingKeyError";
    case ErrorKind::kMissingFile: return "MissingFileError";
    case ErrorKind::kFile: return "FileError";
    case ErrorKind::kUnsupported: return "UnsupportedError";
    case ErrorKind::kMemory: return "OutOfMemoryError";
    case ErrorKind::kDevice: return "DeviceError";
    case ErrorKind::kValue: break;
  }
  return "Error";
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
void translate(std::exception_ptr exception) {
  try {
    if (exception) std::rethrow_exception(exception);
  } catch (const Error& error) {
    PyErr_SetObject(error_class(error.kind()).ptr(), to_str(error.what()).ptr());
  }
}

}  // namespace

py::object error_class(ErrorKind kind) { return from_package("voxaug._errors", python_name(kind)); }

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate);
  module.attr("__version__") = VOXAUG_VERSION;
  module.def("set_num_threads", set_num_threads);
  module.def("num_threads", num_threads);
  module.def("set_exact_fields", set_exact_fields);
  bind_arrays(module);
  bind_files(module);
  bind_formula(module);
  bind_masks(module);
  bind_nms(module);
  bind_roi(module);
  bind_streams(module);
  bind_transforms(module);
  bind_chain(module);
  bind_undo(module);
  bind_volume(module);
  bind_loader(module);
  bind_windows(module);
  bind_inference(module);
  bind_nnunet(module);
}

}  // namespace voxaug::python
