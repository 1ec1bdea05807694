#include "values.h"

#include "array_bridge.h"
#include "numpy.h"
#include "voxaug/kernels/convert.h"

namespace voxaug::python {
namespace {

constexpr int kDeepestNesting = 16;
/// A larger array stays an array.
constexpr std::int64_t kMostElements = 1 << 16;

bool is_small_array(py::handle object) {
  if (!py::hasattr(object, "tolist") || !py::hasattr(object, "shape") ||
      py::isinstance<py::type>(object))
    return false;
  return from_package("math", "prod")(object.attr("shape")).cast<std::int64_t>() <= kMostElements;
}

Value read(py::handle object, int depth) {
  detail::require(depth < kDeepestNesting, "a value is nested more than ", kDeepestNesting,
                  " deep");
  if (object.is_none()) return {};
  if (py::isinstance<py::bool_>(object)) return object.ptr() == Py_True;
  if (py::isinstance<py::str>(object)) return to_string(object);
  if (py::isinstance<py::float_>(object)) return object.cast<double>();
  if (py::isinstance<py::int_>(object)) {
    int overflow = 0;
    const std::int64_t whole = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    return overflow == 0
               ? Value(whole)
               : Value(static_cast<double>(py::float_(py::reinterpret_borrow<py::object>(object))));
  }
  if (py::isinstance<py::dict>(object)) {
    Value::Dict dict;
    for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(object))
      dict.emplace_back(to_string(py::str(key)), read(value, depth + 1));
    return dict;
  }
  if (is_list(object)) {
    Value::List list;
    for (const py::handle element : object) list.push_back(read(element, depth + 1));
    return list;
  }
  if (py::hasattr(object, "__fspath__")) return to_string(from_package("os", "fsdecode")(object));
  if (is_small_array(object)) return read(object.attr("tolist")(), depth + 1);
  if (std::optional<Tensor> array = try_view_ndarray(object)) return *std::move(array);
  return Value::Dict{{"type", Py_TYPE(object.ptr())->tp_name}};
}

struct Writer {
  py::object operator()(std::monostate /*none*/) const { return py::none(); }
  py::object operator()(bool value) const { return py::bool_(value); }
  py::object operator()(std::int64_t value) const { return py::int_(value); }
  py::object operator()(double value) const { return py::float_(value); }
  py::object operator()(const std::string& value) const { return to_str(value); }
  py::object operator()(const Tensor& value) const {
    return value.device().is_host() ? to_ndarray(value)
                                    : ArrayBridge().to_python(value, Framework::kNumpy);
  }

  py::object operator()(const Value::List& values) const {
    py::list list;
    for (const Value& value : values) list.append(to_python(value));
    return list;
  }

  py::object operator()(const Value::Dict& entries) const {
    py::dict dict;
    for (const auto& [key, value] : entries) dict[(*this)(key)] = to_python(value);
    return dict;
  }
};

}  // namespace

Value to_value(py::handle object) { return read(object, 0); }

py::object to_python(const Value& value) { return std::visit(Writer{}, value.variant()); }

py::object to_tuple(const Dims& dims) {
  py::tuple tuple(dims.size());
  for (int axis = 0; axis < dims.size(); ++axis)
    PyTuple_SET_ITEM(tuple.ptr(), axis, py::int_(dims[axis]).release().ptr());
  return tuple;
}

py::object to_ndarray(const Affine& affine) {
  return to_ndarray(Tensor::copy_of<double>(affine.values, {4, 4}));
}

Affine to_affine(const Tensor& matrix) {
  const Dims& shape = matrix.shape();
  detail::require(shape.size() == 2 && shape[0] == shape[1] && shape[0] >= 2 && shape[0] <= 4 &&
                      matrix.device().is_host(),
                  "an affine must be a 3x3 or 4x4 matrix on the host, got the shape ", shape,
                  " on ", matrix.device());
  const auto last = static_cast<int>(shape[0] - 1);
  Affine affine;
  visit_dtype(matrix.dtype(), [&]<class T>(T) {
    for (int row = 0; row <= last; ++row) {
      for (int column = 0; column <= last; ++column) {
        const T value =
            matrix.data<T>()[(row * matrix.strides()[0]) + (column * matrix.strides()[1])];
        affine(row == last ? 3 : row, column == last ? 3 : column) = detail::convert<double>(value);
      }
    }
  });
  return affine;
}

}  // namespace voxaug::python
