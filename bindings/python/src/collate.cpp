#include "collate.h"

#include <algorithm>
#include <cstring>

#include "array_bridge.h"
#include "numpy.h"
#include "values.h"

namespace voxaug::python {
namespace {

/// Stacks small NumPy arrays of one shape and type, which is most of what a sample carries along.
/// Null for anything else.
py::object stack_ndarrays(const py::list& values, bool as_tensor) {
  Tensor stacked;
  Tensor part;
  py::handle viewed;  // The patches of one image share one array.
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (PyObject* value = PyList_GET_ITEM(values.ptr(), i); !viewed.is(py::handle(value))) {
      std::optional<Tensor> view = try_view_ndarray(viewed = value);
      if (!view || !view->is_contiguous()) return {};
      part = *std::move(view);
      if (i == 0) stacked = Tensor::empty(part.shape().with(0, std::ssize(values)), part.dtype());
      if (part.dtype() != stacked.dtype() || part.shape() != stacked.shape().without(0)) return {};
    }
    std::memcpy(static_cast<std::byte*>(stacked.data()) + (i * part.bytes()), part.data(),
                part.bytes());
  }
  return ArrayBridge().to_python(stacked, as_tensor ? Framework::kTorch : Framework::kNumpy);
}

/// The same for Python's own integers, which NumPy would make int64.
py::object stack_integers(const py::list& values, bool as_tensor) {
  const Tensor stacked = Tensor::empty({std::ssize(values)}, DType::kInt64);
  for (auto* next = stacked.data<std::int64_t>(); const py::handle value : values) {
    int overflow = 0;
    if (!PyLong_CheckExact(value.ptr())) return {};
    *next++ = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow != 0) return {};
  }
  return ArrayBridge().to_python(stacked, as_tensor ? Framework::kTorch : Framework::kNumpy);
}

/// A fast path of `voxaug._collate.collate` for common values. Returns null for any others.
py::object collate_usual(const py::list& values, bool as_tensor) {
  PyObject* first = values.empty() ? Py_None : PyList_GET_ITEM(values.ptr(), 0);
  if (PyUnicode_Check(first) != 0) return values;
  if (PyLong_CheckExact(first)) return stack_integers(values, as_tensor);
  if (!PyList_CheckExact(first)) return stack_ndarrays(values, as_tensor);
  const Py_ssize_t length = PyList_GET_SIZE(first);
  for (const py::handle row : values) {
    if (!PyList_CheckExact(row.ptr()) || PyList_GET_SIZE(row.ptr()) != length) return {};
  }
  py::list columns;
  for (Py_ssize_t k = 0; k < length; ++k) {
    py::list column;
    for (const py::handle row : values) column.append(PyList_GET_ITEM(row.ptr(), k));
    const bool is_text = as_tensor && PyUnicode_Check(column[0].ptr()) != 0;
    columns.append(is_text ? py::object(py::tuple(column)) : collate(column, as_tensor));
  }
  return columns;
}

}  // namespace

py::object collate(const py::list& values, bool as_tensor) {
  py::object stacked = collate_usual(values, as_tensor);
  return stacked ? stacked : from_package("voxaug._collate", "collate")(values, as_tensor);
}

py::object collate_values(std::span<const Value* const> values) {
  if (std::ranges::all_of(values, &Value::get_if<std::int64_t>)) {
    const Tensor stacked = Tensor::empty({std::ssize(values)}, DType::kInt64);
    std::ranges::transform(values, stacked.data<std::int64_t>(),
                           [](const Value* value) { return *value->get_if<std::int64_t>(); });
    return ArrayBridge().to_python(stacked, Framework::kTorch);
  }
  const auto* first = values.front()->get_if<Value::List>();
  const auto is_like_first = [&](const Value* value) {
    const auto* list = value->get_if<Value::List>();
    return list != nullptr && list->size() == first->size();
  };
  py::list all;
  if (!std::ranges::all_of(values, is_like_first)) {
    for (const Value* value : values) all.append(to_python(*value));
    return collate(all, /*as_tensor=*/true);
  }
  std::vector<const Value*> column(values.size());
  for (std::size_t k = 0; k < first->size(); ++k) {
    for (std::size_t i = 0; i < values.size(); ++i)
      column[i] = &(*values[i]->get_if<Value::List>())[k];
    all.append(collate_values(column));
  }
  return all;
}

py::object collate_under(py::handle key, const py::list& values, bool as_tensor) {
  const bool may_fail = !values.empty() && is_list(values[0]);
  py::object stacked = may_fail ? py::object() : collate_usual(values, as_tensor);
  return stacked ? stacked
                 : from_package("voxaug._collate", "collate_under")(key, values, as_tensor);
}

}  // namespace voxaug::python
