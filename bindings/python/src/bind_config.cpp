// Reads pipeline files by the rules of C++, for Python to build its own steps from.

#include <pybind11/stl.h>

#include "bindings.h"
#include "values.h"
#include "voxaug/pipeline/files/document.h"

namespace voxaug::python {
namespace {

/// As `voxaug.transforms._config.build` takes it.
py::tuple to_fields(const detail::Entry& entry) {
  py::list steps;
  for (const detail::Entry& step : entry.steps) steps.append(to_fields(step));
  return py::make_tuple(to_str(entry.place), entry.target, to_python(entry.arguments), steps);
}

}  // namespace

void bind_config(py::module_& module) {
  module.attr("CONFIG_VERSION") = detail::kConfigVersion;
  module.def("read_config",
             [](py::handle path) { return to_fields(detail::read_document(to_string(path))); });
  module.def("parse_config", [](const std::string& json, const std::string& source) {
    return to_fields(detail::parse_document(json, source));
  });
  module.def("require_known", [](const std::string& what, const std::string& name,
                                 const std::vector<std::string>& known) {
    detail::require_known(what, name, known);
  });
}

}  // namespace voxaug::python
