// Builds the C++ form of a chain, and runs it on Python's samples.

#include <pybind11/stl.h>

#include "bindings.h"
#include "chain_run.h"
#include "collate.h"
#include "items.h"
#include "values.h"
#include "voxaug/pipeline/files/document.h"

namespace voxaug::python {
namespace {

py::object batch_chain(py::handle steps, const py::list& data, Tracking tracking,
                       std::optional<std::vector<std::string>> listed,
                       const std::vector<std::uint32_t>& seeds,
                       const std::vector<std::pair<int, int>>& seats, bool pins, bool mixes,
                       bool explain) {
  ArrayBridge bridge(tracking.has_value());
  ChainRun run(steps, bridge, options_for(tracking, explain));
  run.pins = pins;
  run.mixes_samples = mixes;
  for (const auto& [index, batch_size] : seats) run.batch_places.push_back({index, batch_size});
  py::object result = run.batch(data, std::move(listed), seeds);
  return explain ? py::cast(run.explanation) : result;
}

}  // namespace

void bind_chain(py::module_& module) {
  py::class_<Compose, Transform, std::shared_ptr<Compose>>(module, "Compose")
      .def(py::init([](const std::string& kind, Compose::Steps steps, const py::dict& arguments) {
        const Value plain = to_value(arguments);
        return detail::make_chain(kind, *plain.get_if<Value::Dict>(), std::move(steps));
      }))
      .def_property_readonly("names", &Compose::inputs)
      .def("adopt",
           [](Compose& self, std::optional<std::uint64_t> id, const std::shared_ptr<Draws>& draws) {
             self.set_id(id.value_or(kUntraced));
             self.set_draws(draws);
           });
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
  module.def("prepare_with_chain",
             [](py::handle steps, py::object data, Tracking tracking, bool slices_maps) {
               ArrayBridge bridge(tracking.has_value());
               bridge.slices_maps = slices_maps;
               RunOptions options = options_for(tracking);
               options.leaves_unread = true;
               return ChainRun(steps, bridge, options).call(std::move(data));
             });
  using py::literals::operator""_a;
  module.def("batch_chain", batch_chain, "steps"_a, "data"_a, "tracking"_a, "listed"_a,
             "seeds"_a = py::tuple(), "seats"_a = py::tuple(), "pins"_a = false, "mixes"_a = false,
             "explain"_a = false);
  py::class_<LaterChanges>(module, "LaterChanges").def("__call__", [](const LaterChanges& self) {
    return changes_of(self.all, self.rank);
  });
  module.def("copy_records", [](py::handle records) { return copy_records(records); });
  module.def("collate", collate);
  module.def("stack", stack);
}

}  // namespace voxaug::python
