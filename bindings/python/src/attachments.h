// `voxaug.Boxes` and `voxaug.Points`, which hold an array and its attachment.

#pragma once

#include "objects.h"
#include "voxaug/sample/attachment.h"

namespace voxaug::python {

bool is_attached(py::handle object);

std::shared_ptr<const Attachment> read_attachment(py::handle attached);

py::object attach(py::handle array, const Attachment& attachment);

}  // namespace voxaug::python
