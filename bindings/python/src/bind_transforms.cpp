// Builds native transforms by name, and gives Python their generators, schemas and pipeline files.

#include <pybind11/stl.h>

#include "bindings.h"
#include "items.h"
#include "values.h"
#include "voxaug/pipeline/files/document.h"
#include "voxaug/pipeline/registry.h"

namespace voxaug::python {
namespace {

using py::literals::operator""_a;
using StoredState =
    std::tuple<std::array<std::uint32_t, Random::State::kWords>, int, std::optional<double>>;

Random& generator(Draws& draws, std::size_t number) {
  detail::require(number < draws.generators().size(), "there is no generator ", number);
  return draws.generators()[number];
}

/// A snapshot of the states of some generators.
class SavedDraws {
 public:
  explicit SavedDraws(std::vector<std::shared_ptr<Draws>> all) : all_(std::move(all)) { save(); }

  void save() {
    states_.clear();
    for (const auto& draws : all_) {
      for (const Random& random : draws->generators()) states_.push_back(random.state());
    }
  }

  void restore() const {
    for (auto state = states_.begin(); const auto& draws : all_) {
      for (Random& random : draws->generators()) random.set_state(*state++);
    }
  }

 private:
  std::vector<std::shared_ptr<Draws>> all_;
  std::vector<Random::State> states_;
};

void bind_draws(py::module_& module) {
  py::class_<SavedDraws>(module, "SavedDraws")
      .def(py::init<std::vector<std::shared_ptr<Draws>>>())
      .def("save", &SavedDraws::save)
      .def("restore", &SavedDraws::restore);
  py::class_<Draws, std::shared_ptr<Draws>>(module, "Draws")
      .def(py::init<bool, int>(), "dictionary_form"_a, "helpers"_a = 0)
      .def_property_readonly("dictionary_form", &Draws::is_dictionary_form)
      .def("__len__", [](Draws& self) { return self.generators().size(); })
      .def("seed", &Draws::seed)
      .def("fires", &Draws::fires)
      .def("mark", &Draws::mark)
      .def("rewind", &Draws::rewind)
      .def_property_readonly("fired", [](Draws& self) { return self.last().fired(); })
      .def_property_readonly("last", [](Draws& self) { return self.last().parameters(); })
      .def("copy_states",
           [](Draws& self, Draws& from) {
             for (std::size_t number = 0; Random& random : self.generators())
               random.set_state(generator(from, number++).state());
           })
      .def("word", [](Draws& self) { return self.own().word(); })
      .def("state",
           [](Draws& self, std::size_t number) {
             const Random::State state = generator(self, number).state();
             return StoredState{state.key, state.position, state.spare_normal};
           })
      .def("set_state",
           [](Draws& self, std::size_t number, const StoredState& state) {
             const auto& [key, position, spare] = state;
             generator(self, number)
                 .set_state({.key = key, .position = position, .spare_normal = spare});
           })
      .def("draw_from",
           [](Draws& self, std::size_t number, const py::function& words) {
             generator(self, number).draw_from([words = share_object(words)] {
               const py::gil_scoped_acquire gil;
               return py::handle(words.get())().cast<std::uint32_t>();
             });
           })
      .def("set_tape", [](Draws& self, std::optional<bool> replay) {
        using enum Random::Tape;
        for (Random& random : self.generators())
          random.set_tape(!replay ? kOff : *replay ? kReplaying : kRecording);
      });
}

std::shared_ptr<Transform> build(const std::string& name, const py::dict& arguments,
                                 std::optional<std::uint64_t> id,
                                 const std::shared_ptr<Draws>& draws) {
  const Value value = to_value(arguments);
  const Definition* definition = find_definition(name);
  detail::require(definition != nullptr, "there is no transform '", name, "'");
  std::shared_ptr<Transform> transform = definition->build(*value.get_if<Value::Dict>());
  transform->set_id(id.value_or(kUntraced));
  if (draws != nullptr) transform->set_draws(draws);
  return transform;
}

/// The fields of `voxaug.transforms._schemas.Schema`.
py::tuple schema_fields(const Definition& definition) {
  constexpr std::array kRoles{"value", "key", "dtype", "device", "chain"};
  py::dict parameters;
  for (const Parameter& one : definition.parameters()) {
    parameters[one.name.c_str()] =
        py::make_tuple(one.doc, one.type, to_python(one.default_value),
                       kRoles.at(static_cast<int>(one.role)), one.is_required, one.is_python_only);
  }
  const Schema& schema = definition.schema();
  py::set traits;
  for (const auto& [trait, name] : {std::pair{Schema::kRandom, "random"},
                                    {Schema::kGated, "gated"},
                                    {Schema::kDrawsByShape, "draws_by_shape"},
                                    {Schema::kInvertibleWithKeys, "invertible_with_keys"},
                                    {Schema::kInvertible, "invertible"},
                                    {Schema::kSeveralSamples, "several_samples"},
                                    {Schema::kDictionaryOnly, "dictionary_only"},
                                    {Schema::kArrayOnly, "array_only"}}) {
    if (schema.has(trait)) traits.add(name);
  }
  return py::make_tuple(definition.name(), parameters, schema.summary, traits,
                        definition.signature(false), definition.signature(true), schema.call,
                        to_python(definition.example()));
}

/// The entry in the form that `voxaug.transforms._config.build` takes.
py::tuple to_fields(const detail::Entry& entry) {
  py::list steps;
  for (const detail::Entry& step : entry.steps) steps.append(to_fields(step));
  return py::make_tuple(to_str(entry.place), entry.target, to_python(entry.arguments), steps);
}

}  // namespace

void bind_transforms(py::module_& module) {
  bind_draws(module);
  py::class_<Transform, std::shared_ptr<Transform>>(module, "Transform")
      .def(py::init(&build), "name"_a, "arguments"_a, "id"_a, "draws"_a)
      .def_property_readonly("row_keys", &Transform::row_keys)
      .def_property_readonly(
          "lacks_inverse",
          [](const Transform& self) { return self.inverse_kind() == Transform::Inverse::kMissing; })
      .def_property_readonly("draws", &Transform::draws);
  module.def("schemas", [] {
    py::list schemas;
    for (const Definition* definition : registered_transforms())
      schemas.append(schema_fields(*definition));
    return schemas;
  });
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
