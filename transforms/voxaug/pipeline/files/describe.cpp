// From transforms to the text of a pipeline file.

#include <algorithm>
#include <typeinfo>

#include "voxaug/config.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/pipeline/files/document.h"
#include "voxaug/pipeline/files/json.h"
#include "voxaug/pipeline/registry.h"

namespace voxaug {
namespace {

using detail::encode;

Value reference_to(const Definition::Chain& chain, std::string_view user,
                   const References& references) {
  const auto found = std::ranges::find(references, chain, &References::value_type::second);
  detail::require(found != references.end(), "the transform that ", user,
                  " undoes must be among the references");
  return "@" + found->first;
}

/// With the required arguments, and those that differ from their defaults.
Value::Dict describe_leaf(const Transform& step, const References& references) {
  const Definition* definition = find_definition(step.name());
  if (definition == nullptr || !definition->has_options_of(step)) {
    detail::fail(ErrorKind::kUnsupported, "a pipeline file cannot hold ", step.name(),
                 ", which is code and not one of voxaug's transforms, nor a registered one");
  }
  const bool has_keys = step.name() != definition->name();
  const auto [arguments, chain] = definition->arguments_of(step);
  Value::Dict entry{{"_target_", step.name()}};
  for (const auto& [name, value] : arguments) {
    const Parameter& parameter = *definition->find(name);
    const bool is_needed = parameter.is_required &&
                           (has_keys ? parameter.in_dictionary_form : parameter.in_array_form);
    if (is_needed || detail::write_json(value) != detail::write_json(parameter.default_value))
      entry.emplace_back(name, value);
  }
  for (const Parameter& parameter : definition->parameters()) {
    if (parameter.role == Parameter::Role::kChain)
      entry.emplace_back(parameter.name, reference_to(chain, definition->name(), references));
  }
  return entry;
}

Value describe_overrides(const std::vector<SamplerOverride>& overrides) {
  Value::Dict by_key;
  for (const auto& [key, mode, padding_mode, align_corners] : overrides) {
    Value::Dict entries;
    if (mode) entries.emplace_back("mode", encode(mode));
    if (padding_mode) entries.emplace_back("padding_mode", encode(padding_mode));
    if (align_corners) entries.emplace_back("align_corners", *align_corners);
    by_key.emplace_back(key, std::move(entries));
  }
  return by_key;
}

bool is_own_chain(const Transform& step) {
  const std::type_info& type = typeid(step);
  return type == typeid(Compose) || type == typeid(OneOf) || type == typeid(SomeOf) ||
         type == typeid(RandomOrder);
}

Value::Dict describe(const Transform& step, const References& references) {
  if (!is_own_chain(step)) return describe_leaf(step, references);
  const auto& chain = dynamic_cast<const Compose&>(step);
  Value::Dict entry{{"_target_", chain.name()}};
  const auto& [lazy, overrides] = chain.options();
  if (lazy != false) entry.emplace_back("lazy", encode(lazy));
  if (!overrides.empty()) entry.emplace_back("overrides", describe_overrides(overrides));
  if (const auto* one_of = dynamic_cast<const OneOf*>(&chain))
    entry.emplace_back("weights", encode(one_of->weights()));
  if (const auto* some_of = dynamic_cast<const SomeOf*>(&chain)) {
    const auto& [fewest, most, replace, weights] = some_of->rule();
    entry.emplace_back("num_transforms", Value::List{fewest, most});
    entry.emplace_back("replace", replace);
    if (!weights.empty()) entry.emplace_back("weights", encode(weights));
  }
  Value::List steps;
  for (const auto& inner : chain.steps()) steps.emplace_back(describe(*inner, references));
  entry.emplace_back("transforms", std::move(steps));
  return entry;
}

}  // namespace

std::string to_config(const Compose& chain, const References& references) {
  Value::Dict document = describe(chain, references);
  if (chain.name() == "Compose") document.erase(document.begin());
  document.emplace(document.begin(), "version", detail::kConfigVersion);
  std::string text = detail::write_json(document);
  // Some keys, such as "@x", would not be read back.
  detail::parse_document(text, "to_config");
  return text;
}

}  // namespace voxaug
