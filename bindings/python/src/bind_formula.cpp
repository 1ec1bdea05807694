#include <pybind11/stl.h>

#include "bindings.h"
#include "voxaug/plan/formula.h"

namespace voxaug::python {

void bind_formula(py::module_& module) {
  py::class_<Formula>(module, "Formula")
      .def_static("parse", [](const std::string& text) { return Formula::parse(text); })
      .def_static("name", &Formula::name)
      .def_static("key", &Formula::key)
      .def_static("call", &Formula::call)
      .def("text", &Formula::text)
      .def("names", &Formula::names)
      .def("keys", &Formula::keys);
}

}  // namespace voxaug::python
