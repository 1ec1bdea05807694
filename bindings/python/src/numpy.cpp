#include "numpy.h"

#include <pybind11/numpy.h>

#include <utility>

namespace voxaug::python {
namespace {

std::optional<DType> builtin_dtype(const py::dtype& dtype) {
  const char kind = dtype.kind();
  for (int code = kDTypeCount - 1; code >= 0; --code) {
    const auto candidate = static_cast<DType>(code);
    // NumPy's letter for a kind of dtype is the first letter of the dtype's name.
    if (candidate != DType::kBFloat16 && name_of(candidate).front() == kind &&
        size_of(candidate) == dtype.itemsize())
      return candidate;
  }
  return std::nullopt;
}

DType dtype_from_numpy(const py::dtype& dtype) {
  const std::optional<DType> builtin = builtin_dtype(dtype);
  return builtin ? *builtin : parse_dtype(to_string(dtype.attr("name")));
}

bool is_addressable(const py::array& array) {
  const py::ssize_t size = size_of(dtype_from_numpy(array.dtype()));
  bool addressable = array.dtype().byteorder() != '>' &&
                     reinterpret_cast<std::uintptr_t>(array.data()) % size == 0;
  for (py::ssize_t axis = 0; axis < array.ndim(); ++axis)
    addressable &= array.strides(axis) % size == 0;
  return addressable;
}

py::dtype numpy_dtype(DType dtype) {
  if (dtype == DType::kBFloat16) {
    if (from_package("importlib.util", "find_spec")("ml_dtypes").is_none()) {
      detail::fail(
          ErrorKind::kUnsupported,
          "NumPy has bfloat16 only with the ml_dtypes package; install it, or use torch tensors");
    }
    return py::dtype::from_args(from_package("ml_dtypes", "bfloat16"));
  }
  return visit_dtype(dtype, []<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      return py::dtype::of<T>();
    } else {
      return py::dtype("float16");
    }
  });
}

}  // namespace

bool is_ndarray(py::handle object) { return py::isinstance<py::array>(object); }

py::object addressable(py::handle array) {
  auto source = py::reinterpret_borrow<py::array>(array);
  if (is_addressable(source)) return source;
  return source.attr("astype")(source.dtype().attr("newbyteorder")("="));
}

std::optional<Tensor> try_view_ndarray(py::handle object) {
  if (!is_ndarray(object)) return std::nullopt;
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (!builtin_dtype(array.dtype()) || !is_addressable(array)) return std::nullopt;
  return view_ndarray(array, nullptr);
}

Tensor view_ndarray(py::handle array, std::shared_ptr<void> owner) {
  const auto source = py::reinterpret_borrow<py::array>(array);
  Dims shape;
  Dims strides;
  for (py::ssize_t axis = 0; axis < source.ndim(); ++axis) {
    shape.push_back(source.shape(axis));
    strides.push_back(source.strides(axis) / source.itemsize());
  }
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): sources are only ever read.
  return {const_cast<void*>(source.data()),
          dtype_from_numpy(source.dtype()),
          shape,
          strides,
          Device::cpu(),
          std::move(owner)};
}

bool is_writeable(py::handle array) { return py::reinterpret_borrow<py::array>(array).writeable(); }

py::object to_ndarray(const Tensor& tensor) {
  Dims strides = tensor.strides();
  for (std::int64_t& stride : strides) stride *= size_of(tensor.dtype());
  const py::capsule base(new std::shared_ptr<void>(tensor.owner()),
                         [](void* owner) { delete static_cast<std::shared_ptr<void>*>(owner); });
  return py::array(numpy_dtype(tensor.dtype()), tensor.shape(), strides, tensor.data(), base);
}

}  // namespace voxaug::python
