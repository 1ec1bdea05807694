#pragma once

#include "objects.h"
#include "voxaug/core/error.h"

namespace voxaug::python {

/// The exception of `voxaug._errors` that an `Error` becomes.
py::object error_class(ErrorKind kind);

// Each adds the names of one source file to the module.

void bind_arrays(py::module_& module);
void bind_chain(py::module_& module);
void bind_files(py::module_& module);
void bind_formula(py::module_& module);
void bind_inference(py::module_& module);
void bind_loader(py::module_& module);
void bind_masks(py::module_& module);
void bind_nms(py::module_& module);
void bind_nnunet(py::module_& module);
void bind_roi(py::module_& module);
void bind_streams(py::module_& module);
void bind_transforms(py::module_& module);
void bind_undo(py::module_& module);
void bind_volume(py::module_& module);
void bind_windows(py::module_& module);

}  // namespace voxaug::python
