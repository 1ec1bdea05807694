#pragma once

#include <span>

#include "array_bridge.h"
#include "changes.h"
#include "voxaug/sample/attachment.h"
#include "voxaug/sample/sample.h"

namespace voxaug::python {

/// Reads one value of a Python sample. Arrays are viewed, with the metadata of a MetaTensor or
/// Image.
Item import_item(py::handle object, ArrayBridge& bridge);

/// The Python object for an item of a finished run.
py::object export_item(const Item& item, const ArrayBridge& bridge);

/// Bare boxes cannot hold their history, so MONAI keeps it in the sample, under this key.
inline py::object history_key(py::handle key) { return py::str(key) + "_transforms"_name; }

/// That history, appended to the one in `source`. Null if the run has added nothing.
py::object history_beside(const Item& item, py::handle key, py::handle source);

/// The Python object for `stacked`, with the metadata of each image in it.
py::object export_stack(const Tensor& stacked, std::vector<Metadata> all, Framework framework,
                        const ArrayBridge& bridge);

bool is_attached(py::handle object);

std::shared_ptr<const Attachment> read_attachment(py::handle attached);

py::object attach(py::handle array, const Attachment& attachment);

}  // namespace voxaug::python
