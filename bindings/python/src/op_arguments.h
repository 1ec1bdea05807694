#pragma once

// What the bindings of `voxaug.ops` share. Plain arguments are read without pybind11's casters, so
// that an error can name what was wrong.

#include <limits>
#include <optional>

#include "objects.h"
#include "voxaug/core/dims.h"

namespace voxaug::python::argument {

[[noreturn]] inline void refuse(const char* what, const char* expected, py::handle object,
                                ErrorKind kind = ErrorKind::kType) {
  PyErr_Clear();
  detail::fail(kind, what, " must be ", expected, ", got ", to_string(py::repr(object)));
}

inline double real(py::handle object, const char* what) {
  const double number = PyFloat_AsDouble(object.ptr());
  if (PyErr_Occurred() != nullptr) refuse(what, "a number", object);
  return number;
}

/// An integer, clamped to the range of int64.
inline std::int64_t clamped_whole(py::handle object, const char* what) {
  const std::int64_t number = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) refuse(what, "a whole number", object);
  return number;
}

inline int whole(py::handle object, const char* what) {
  const std::int64_t number = clamped_whole(object, what);
  if (number < std::numeric_limits<int>::min() || number > std::numeric_limits<int>::max())
    refuse(what, "within 32 bits", object, ErrorKind::kValue);
  return static_cast<int>(number);
}

/// A whole number, or None.
inline std::optional<std::int64_t> limit(py::handle object, const char* what) {
  return object.is_none() ? std::nullopt : std::optional(clamped_whole(object, what));
}

/// One whole number, or a sequence of them.
inline Dims lengths(py::handle object, const char* what) {
  if (PySequence_Check(object.ptr()) == 0 || PySequence_Size(object.ptr()) < 0) {
    PyErr_Clear();  // An array with no axes has no length.
    return {whole(object, what)};
  }
  Dims result;
  for (const py::handle item : object) result.push_back(whole(item, what));
  return result;
}

/// The enumerator that the string `object` names among `spellings`.
template <class Enum>
Enum choice(py::handle object, const char* what) {
  const std::string word = py::isinstance<py::str>(object) ? to_string(object) : "";
  std::string expected;
  for (const auto& [name, meaning] : spellings(Enum{})) {
    if (word == name) return meaning;
    expected.append(expected.empty() ? "'" : " or '").append(name).append("'");
  }
  refuse(what, expected.c_str(), object, ErrorKind::kValue);
}

}  // namespace voxaug::python::argument
