#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace voxaug::python {

namespace py = pybind11;

/// A string literal as a template argument.
template <std::size_t kSize>
struct Literal {
  // NOLINTNEXTLINE(google-explicit-constructor, *-avoid-c-arrays): made from a literal.
  constexpr Literal(const char (&characters)[kSize]) : text(std::to_array(characters)) {}
  std::array<char, kSize> text;
};

/// A Python string that is made once and kept, for names that are looked up on every call.
template <Literal kName>
py::handle operator""_name() {
  static PyObject* const kept = PyUnicode_InternFromString(kName.text.data());
  return kept;
}

/// Drops a reference from any thread, with or without the GIL.
inline void release_reference(PyObject* object) {
  if (Py_IsInitialized() == 0) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(object);
  PyGILState_Release(state);
}

/// A reference that C++ may copy and drop while the GIL is released.
inline std::shared_ptr<PyObject> share_object(py::handle object) {
  return {object.inc_ref().ptr(), release_reference};
}

/// Owns the result of a C API call, and throws if that failed.
inline py::object steal(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

/// A function or class of one of the package's own modules.
inline py::object from_package(const char* module, const char* name) {
  return py::module_::import(module).attr(name);
}

/// The same, fetched once.
template <Literal kModule, Literal kName>
py::handle from_package() {
  static PyObject* kept = nullptr;  // Guarded by the GIL.
  if (kept == nullptr) kept = from_package(kModule.text.data(), kName.text.data()).release().ptr();
  return kept;
}

/// `isinstance`, without the time that asking the type's metaclass takes.
inline bool has_type(py::handle object, py::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

inline bool is_list(py::handle object) {
  return py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object);
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

// Strings are converted as file names are, so that bytes which are not UTF-8 survive.

inline std::string to_string(py::handle text) {
  return py::reinterpret_borrow<py::bytes>(steal(PyUnicode_EncodeFSDefault(text.ptr())));
}

inline py::object to_str(std::string_view text) {
  return steal(PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
}

inline void warn(std::string_view message) {
  if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%U", to_str(message).ptr()) != 0)
    throw py::error_already_set();
}

inline void warn_all(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) warn(message);
}

}  // namespace voxaug::python
