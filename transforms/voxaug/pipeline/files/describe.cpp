// From transforms to the text of a pipeline file.

#include <algorithm>
#include <typeinfo>

#include "voxaug/catalogue.h"
#include "voxaug/config.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/pipeline/files/document.h"
#include "voxaug/pipeline/files/json.h"
#include "voxaug/post/invert.h"

namespace voxaug {
namespace {

using detail::encode;

/// The required arguments, and those that differ from their defaults.
Value::Dict telling_arguments(const detail::Definition& definition, const Value::Dict& arguments,
                              bool has_keys) {
  Value::Dict kept;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    const auto& [name, value] = arguments[i];
    const bool is_default =
        detail::write_json(value) == detail::write_json(definition.arguments[i].second);
    const bool is_unused = !has_keys && (name == "keys" || name.ends_with("_key"));
    if (!is_default || (i < definition.required && !is_unused)) kept.emplace_back(name, value);
  }
  return kept;
}

Value reference_to(const Transform* chain, const References& references) {
  const auto found =
      std::ranges::find(references, chain, [](const auto& entry) { return entry.second.get(); });
  detail::require(found != references.end(),
                  "the transform that Invert undoes must be among the references");
  return "@" + found->first;
}

Value::Dict describe_leaf(const Transform& step, const References& references) {
  const auto* keyed = dynamic_cast<const KeyedTransform*>(&step);
  for (const detail::Definition& definition : detail::catalogue()) {
    const auto arguments =
        keyed != nullptr ? definition.describe(keyed->given_options()) : std::nullopt;
    const bool has_keys = step.name() == detail::concat(definition.name, "d");
    if (!arguments || (!has_keys && step.name() != definition.name)) continue;
    Value::Dict entry = telling_arguments(definition, *arguments, has_keys);
    entry.emplace(entry.begin(), "_target_", step.name());
    if (const auto* options = std::any_cast<Invert::Options>(&keyed->given_options()))
      entry.emplace_back("transform", reference_to(options->transform.get(), references));
    return entry;
  }
  detail::fail(ErrorKind::kUnsupported, "a pipeline file cannot hold ", step.name(),
               ", which is code and not one of voxaug's transforms");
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
