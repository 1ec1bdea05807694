#pragma once

#include <span>

#include "objects.h"
#include "voxaug/core/value.h"

namespace voxaug::python {

/// Joins the values that one key has in the samples of a batch.
py::object collate(const py::list& values, bool as_tensor);
/// The same, with the key in any error.
py::object collate_under(py::handle key, const py::list& values, bool as_tensor);

/// The same result as `collate` with `as_tensor`, for values that are still in C++.
py::object collate_values(std::span<const Value* const> values);

}  // namespace voxaug::python
