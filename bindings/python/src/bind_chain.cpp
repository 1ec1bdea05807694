// Builds the C++ form of a chain, and runs it on Python's samples.

#include <pybind11/stl.h>

#include "bindings.h"
#include "chain_run.h"
#include "items.h"
#include "values.h"
#include "voxaug/pipeline/choice.h"

namespace voxaug::python {
namespace {

using py::literals::operator""_a;

SamplerOverride read_override(const std::string& key, const py::dict& entries) {
  SamplerOverride result{.key = key};
  for (const auto& [entry, object] : entries) {
    const std::string name = to_string(py::str(entry));
    const Value value = to_value(object);
    if (name == "mode") {
      detail::decode(value, result.mode);
    } else if (name == "padding_mode") {
      detail::decode(value, result.padding_mode);
    } else if (name == "align_corners") {
      detail::decode(value, result.align_corners);
    } else {
      detail::fail(ErrorKind::kUnsupported, "'", name, "' cannot be overridden");
    }
  }
  return result;
}

Compose::Options make_options(std::optional<bool> lazy, const py::dict& overrides) {
  Compose::Options options{.lazy = lazy};
  detail::within("Compose: overrides", [&] {
    for (const auto& [key, entries] : overrides)
      options.overrides.push_back(read_override(to_string(key), entries.cast<py::dict>()));
  });
  return options;
}

}  // namespace

void bind_chain(py::module_& module) {
  using Steps = Compose::Steps;
  using Options = Compose::Options;
  py::class_<Options>(module, "ChainOptions").def(py::init(&make_options), "lazy"_a, "overrides"_a);
  py::class_<Compose, Transform, std::shared_ptr<Compose>>(module, "Compose")
      .def(py::init<Steps, Options>())
      .def_property_readonly("names", &Compose::inputs)
      .def("adopt",
           [](Compose& self, std::optional<std::uint64_t> id, const std::shared_ptr<Draws>& draws) {
             self.set_id(id.value_or(kUntraced));
             self.set_draws(draws);
           });
  py::class_<OneOf, Compose, std::shared_ptr<OneOf>>(module, "OneOf")
      .def(py::init<Steps, std::vector<double>, Options>());
  py::class_<RandomOrder, Compose, std::shared_ptr<RandomOrder>>(module, "RandomOrder")
      .def(py::init<Steps, Options>());
  py::class_<SomeOf, Compose, std::shared_ptr<SomeOf>>(module, "SomeOf")
      .def(py::init([](Steps steps, int fewest, int most, bool replace, std::vector<double> weights,
                       Options options) {
        return SomeOf(std::move(steps), {fewest, most, replace, std::move(weights)},
                      std::move(options));
      }));
  py::class_<Stage, std::shared_ptr<Stage>>(module, "Stage")
      .def(py::init<Compose::Steps, const py::dict&>())
      .def_property_readonly("keys", &Stage::keys)
      .def("apply", &Stage::apply);
  py::class_<PythonStep, Transform, std::shared_ptr<PythonStep>>(module, "PythonStep")
      .def(py::init<py::handle, int, std::shared_ptr<Transform>, std::shared_ptr<Stage>, bool,
                    std::vector<std::shared_ptr<Draws>>>());
  module.def("call_chain", [](py::handle steps, py::object data, Tracking tracking, bool explain) {
    ArrayBridge bridge(tracking.has_value());
    ChainRun run(steps, bridge, options_for(tracking, explain));
    py::object result = run.call(std::move(data));
    return explain ? py::cast(run.explanation) : result;
  });
  module.def("batch_chain",
             [](py::handle steps, const py::list& data, Tracking tracking, bool explain,
                std::vector<std::string> listed, const std::vector<std::uint32_t>& seeds) {
               ArrayBridge bridge(tracking.has_value());
               ChainRun run(steps, bridge, options_for(tracking, explain));
               py::object result = run.batch(data, std::move(listed), seeds);
               return explain ? py::cast(run.explanation) : result;
             });
  module.def("collate", collate);
  module.def("stack", stack);
}

}  // namespace voxaug::python
