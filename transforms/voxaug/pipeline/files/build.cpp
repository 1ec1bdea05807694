// From the entries of a pipeline file to transforms.

#include <algorithm>

#include "voxaug/config.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/pipeline/files/document.h"
#include "voxaug/pipeline/registry.h"

namespace voxaug {
namespace {

using detail::concat;
using detail::decoded;
using detail::Entry;
using detail::require;

/// Arguments of MONAI's that C++ lacks, with the values at which they ask for nothing. Any step may
/// have them. Those that a schema leaves to Python need no entry.
const Value& python_arguments() {
  static const Value neutral = Value::Dict{{"reader", {}},
                                           {"image_only", true},
                                           {"simple_keys", false},
                                           {"prune_meta_pattern", {}},
                                           {"prune_meta_sep", "."},
                                           {"meta_keys", {}},
                                           {"meta_key_postfix", "meta_dict"},
                                           {"overwriting", false},
                                           {"wrap_sequence", true},
                                           {"return_coords", false},
                                           {"writer", {}},
                                           {"orig_meta_keys", {}},
                                           {"to_tensor", true},
                                           {"map_items", true},
                                           {"unpack_items", false},
                                           {"log_stats", false}};
  return neutral;
}

/// The arguments among `known`. Any other is an error, unless it asks for nothing.
Value::Dict known_arguments(const Entry& entry, const std::vector<std::string>& known,
                            const Definition* definition = nullptr) {
  Value::Dict kept;
  for (const auto& [name, value] : entry.arguments) {
    const Value* neutral = python_arguments().find(name);
    const Parameter* own = definition != nullptr ? definition->find(name) : nullptr;
    if (neutral == nullptr && own != nullptr) neutral = &own->default_value;
    if (neutral == nullptr || std::ranges::find(known, name) != known.end()) {
      detail::require_known(concat(entry.target, " argument"), name, known);
      kept.emplace_back(name, value);
    } else if (concat(value) != concat(*neutral)) {
      detail::fail(ErrorKind::kUnsupported, entry.target, ": ", name, "=", value,
                   " is not available in C++");
    }
  }
  return kept;
}

const Definition& definition_of(const std::string& target) {
  const Definition* found = find_definition(target);
  if (found == nullptr) {
    std::vector<std::string> known{"Compose", "OneOf", "SomeOf", "RandomOrder"};
    for (const Definition* definition : registered_transforms()) {
      for (const std::string_view ending : detail::kFormEndings)
        known.push_back(concat(definition->name(), ending));
    }
    detail::fail_as_unknown("native transform", target, known);
  }
  return *found;
}

/// Removes the argument that names another transform, if there should be one, and gives that.
Definition::Chain take_chain(const Definition& definition, Value::Dict& arguments,
                             const References& references) {
  const auto& parameters = definition.parameters();
  const auto chain = std::ranges::find(parameters, Parameter::Role::kChain, &Parameter::role);
  if (chain == parameters.end()) return nullptr;
  const auto given = std::ranges::find(arguments, chain->name, &Value::Dict::value_type::first);
  require(given != arguments.end(), definition.name(), " needs the argument '", chain->name, "'");
  const auto name = decoded<std::string>(given->second);
  const auto found = name.starts_with('@') ? references.find(name.substr(1)) : references.end();
  require(found != references.end(), chain->name, ": '", name,
          "' must be @ and the name of one of the references that from_config was given");
  arguments.erase(given);
  return found->second;
}

std::shared_ptr<Transform> build_leaf(const Entry& entry, const References& references) {
  const Definition& definition = definition_of(entry.target);
  const bool has_keys = entry.target != definition.name();
  std::vector<std::string> known;
  for (const Parameter& parameter : definition.parameters()) {
    if (!parameter.is_python_only) known.push_back(parameter.name);
  }
  Value::Dict arguments = known_arguments(entry, known, &definition);
  for (const Parameter& parameter : definition.parameters()) {
    const bool is_needed = parameter.is_required &&
                           (has_keys ? parameter.in_dictionary_form : parameter.in_array_form);
    require(!is_needed ||
                std::ranges::count(arguments, parameter.name, &Value::Dict::value_type::first) > 0,
            entry.target, " needs the argument '", parameter.name, "'");
  }
  Definition::Chain chain = take_chain(definition, arguments, references);
  auto step = definition.build(arguments, std::move(chain));
  require(has_keys || step->name() == definition.name(), entry.target, " takes no keys; use ",
          step->name());
  require(!has_keys || step->name() != definition.name(), entry.target, " needs one or more keys");
  return step;
}

SamplerOverride read_override(const std::string& key, const Value& entries) {
  SamplerOverride result{.key = key};
  for (const auto& [name, value] : *entries.get_if<Value::Dict>()) {
    if (name == "mode") {
      detail::decode(value, result.mode);
    } else if (name == "padding_mode") {
      detail::decode(value, result.padding_mode);
    } else if (name == "align_corners") {
      detail::decode(value, result.align_corners);
    } else if (name != "dtype") {
      detail::fail(ErrorKind::kUnsupported, "'", name,
                   "' cannot be overridden; only mode, padding_mode and align_corners can");
    }
  }
  return result;
}

Compose::Options read_options(const Value& arguments) {
  const Value* lazy = arguments.find("lazy");
  // As in Python, a chain is not lazy unless it says so.
  Compose::Options options{.lazy = lazy != nullptr ? decoded<std::optional<bool>>(*lazy) : false};
  const Value* overrides = arguments.find("overrides");
  if (overrides == nullptr || overrides->is_null()) return options;
  const auto* by_key = overrides->get_if<Value::Dict>();
  if (by_key == nullptr) detail::wrong_value("an object of overrides", *overrides);
  for (const auto& [key, entries] : *by_key) {
    if (entries.get_if<Value::Dict>() == nullptr) {
      options.overrides = {read_override(std::string(kArrayKey), *overrides)};
      break;
    }
    options.overrides.push_back(read_override(key, entries));
  }
  return options;
}

std::vector<double> read_weights(const Value& arguments) {
  const Value* given = arguments.find("weights");
  if (given == nullptr || given->is_null()) return {};
  const auto weights = decoded<Each<double>>(*given);
  return weights.is_single() ? std::vector<double>{} : weights.values();
}

SomeOf::Rule read_rule(const Value& arguments, int count) {
  SomeOf::Rule rule{.fewest = count, .most = count, .weights = read_weights(arguments)};
  const Value* weights = arguments.find("weights");
  require(weights == nullptr || weights->is_null() || weights->get_if<Value::List>() != nullptr,
          "SomeOf: weights must be a list, with one for each step");
  if (const Value* replace = arguments.find("replace")) detail::decode(*replace, rule.replace);
  const Value* given = arguments.find("num_transforms");
  if (given == nullptr || given->is_null()) return rule;
  const auto ends = decoded<Each<int>>(*given);
  ends.require_one_each("num_transforms", 2, "ends");
  rule.fewest = ends.is_single() ? std::min(ends[0], count) : ends[0];
  rule.most = ends.is_single() ? rule.fewest : ends[1];
  return rule;
}

std::shared_ptr<Compose> build_chain(const Entry& chain, const References& references) {
  using detail::within;
  Compose::Steps steps;
  for (const Entry& step : chain.steps) {
    steps.push_back(detail::is_chain(step.target)
                        ? build_chain(step, references)
                        : within(step.place, [&] { return build_leaf(step, references); }));
  }
  return within(chain.place, [&] {
    return detail::make_chain(chain.target, chain.arguments, std::move(steps));
  });
}

}  // namespace

std::shared_ptr<Compose> detail::make_chain(const std::string& kind, const Value::Dict& given,
                                            Compose::Steps steps) {
  std::vector<std::string> known{"lazy", "overrides"};
  if (kind == "OneOf") known.emplace_back("weights");
  if (kind == "SomeOf") known.insert(known.end(), {"weights", "num_transforms", "replace"});
  const Value arguments = known_arguments({.target = kind, .arguments = given}, known);
  const Compose::Options options = within(kind, [&] { return read_options(arguments); });
  if (kind == "OneOf")
    return std::make_shared<OneOf>(std::move(steps), read_weights(arguments), options);
  if (kind == "RandomOrder") return std::make_shared<RandomOrder>(std::move(steps), options);
  if (kind == "SomeOf") {
    SomeOf::Rule rule = read_rule(arguments, static_cast<int>(steps.size()));
    return std::make_shared<SomeOf>(std::move(steps), std::move(rule), options);
  }
  return std::make_shared<Compose>(std::move(steps), options);
}

std::shared_ptr<Compose> from_config(const std::filesystem::path& path,
                                     const References& references) {
  return build_chain(detail::read_document(path), references);
}

std::shared_ptr<Compose> parse_config(std::string_view json, const References& references) {
  return build_chain(detail::parse_document(json, "the pipeline"), references);
}

}  // namespace voxaug
