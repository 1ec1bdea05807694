#include "voxaug/pipeline/files/document.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "voxaug/core/arguments.h"
#include "voxaug/formats/file.h"
#include "voxaug/pipeline/files/json.h"
#include "voxaug/pipeline/registry.h"

namespace voxaug::detail {
namespace {

constexpr std::uintmax_t kLargestFile = std::uintmax_t{64} << 20U;

/// The fewest letters to add, drop or change, whatever their case.
int edit_distance(std::string_view a, std::string_view b) {
  const auto folded = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const int changed = diagonal + (folded(letter) == folded(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string without_module(const std::string& target) {
  const std::size_t dot = target.rfind('.');
  require(dot == std::string::npos || target.starts_with("monai.") || target.starts_with("voxaug."),
          "'", target, "' is a transform of neither voxaug nor MONAI");
  return target.substr(dot + 1);
}

/// Bundles write an element type as an expression. Only its name is taken.
Value with_plain_dtypes(const Value& value) {
  if (const auto* list = value.get_if<Value::List>()) {
    Value::List names(list->size());
    std::ranges::transform(*list, names.begin(), with_plain_dtypes);
    return names;
  }
  const auto* text = value.get_if<std::string>();
  if (text == nullptr) return value;
  std::string_view name = *text;
  for (const std::string_view prefix : {"$", "torch.", "numpy.", "np."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (text->find("torch.") <= 1) {
    for (const auto& [alias, meaning] : {std::pair{"float", "float32"},
                                         {"double", "float64"},
                                         {"half", "float16"},
                                         {"long", "int64"},
                                         {"int", "int32"},
                                         {"short", "int16"}}) {
      if (name == alias) name = meaning;
    }
  }
  return encode(parse_dtype(name));
}

void require_plain(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) {
    require(text->find_first_of("$@%") != 0, value,
            " is an expression, a reference or a macro, and none is evaluated; write its value");
  }
  if (const auto* list = value.get_if<Value::List>()) std::ranges::for_each(*list, require_plain);
  if (const auto* dict = value.get_if<Value::Dict>()) {
    for (const auto& [name, inner] : *dict) {
      require(name != "_target_", "an argument cannot be an object, got ", value);
      require_plain(inner);
    }
  }
}

Parameter::Role role_in_step(const std::string& target, const std::string& name) {
  const Definition* definition = find_definition(target);
  const Parameter* parameter = definition != nullptr ? definition->find(name) : nullptr;
  if (parameter != nullptr) return parameter->role;
  // Python also builds MONAI's own transforms, which have no schema.
  if (name == "transform") return Parameter::Role::kChain;
  return name.ends_with("dtype") ? Parameter::Role::kDType : Parameter::Role::kValue;
}

Value read_argument(const std::string& target, const std::string& name, const Value& value) {
  const Parameter::Role role = role_in_step(target, name);
  const auto* text = value.get_if<std::string>();
  if (role == Parameter::Role::kChain && text != nullptr && text->starts_with('@')) return value;
  if (role == Parameter::Role::kDType)
    return within(name, [&] { return with_plain_dtypes(value); });
  within(name, [&] { require_plain(value); });
  return value;
}

bool is_disabled(const Value& step) {
  const Value* flag = step.find("_disabled_");
  return flag != nullptr && within("_disabled_", [&] { return decoded<bool>(*flag); });
}

/// All of a step but the steps inside it.
Entry read_head(const Value& step, const std::string& place, bool is_outermost) {
  const auto* dict = step.get_if<Value::Dict>();
  if (dict == nullptr) wrong_value("an object with a _target_", step);
  const Value* target = step.find("_target_");
  require(target != nullptr || is_outermost, "the step has no _target_");
  Entry entry{
      .place = place,
      .target = target != nullptr ? without_module(decoded<std::string>(*target)) : "Compose"};
  for (const auto& [name, value] : *dict) {
    const bool is_structure = name == "_target_" || name == "_desc_" ||
                              name == (is_outermost ? "version" : "_disabled_") ||
                              (name == "transforms" && is_chain(entry.target));
    if (!is_structure) entry.arguments.emplace_back(name, read_argument(entry.target, name, value));
  }
  return entry;
}

void read_steps(const Value& chain, Entry& entry, const std::string& prefix) {
  const Value* transforms = chain.find("transforms");
  const auto* steps = transforms != nullptr ? transforms->get_if<Value::List>() : nullptr;
  require(steps != nullptr, entry.place, ": a chain needs a list under 'transforms'");
  for (const Value& step : *steps) {
    const std::string place = concat(prefix, "transforms[", &step - steps->data(), "]");
    if (within(place, [&] { return is_disabled(step); })) continue;
    Entry& inner =
        entry.steps.emplace_back(within(place, [&] { return read_head(step, place, false); }));
    if (is_chain(inner.target)) read_steps(step, inner, place + ".");
  }
}

void check_version(const Value& document) {
  const Value* version = document.find("version");
  require(version != nullptr || document.find("_target_") != nullptr,
          "expected a list of steps, or an object with 'version' and 'transforms'");
  const int number =
      version != nullptr ? within("version", [&] { return decoded<int>(*version); }) : 1;
  if (number != kConfigVersion) {
    fail(ErrorKind::kUnsupported, "the format version is ", number, ", but this voxaug reads only ",
         kConfigVersion);
  }
}

}  // namespace

bool is_chain(std::string_view target) {
  return target == "Compose" || target == "OneOf" || target == "SomeOf" || target == "RandomOrder";
}

Entry parse_document(std::string_view json, const std::string& source) {
  Value document = within(source, [&] { return parse_json(json); });
  if (document.get_if<Value::List>() != nullptr)
    document = Value::Dict{{"version", 1}, {"transforms", std::move(document)}};
  Entry chain = within(source, [&] {
    check_version(document);
    return read_head(document, source, true);
  });
  require(is_chain(chain.target), source, ": the outermost step must be a chain, got ",
          chain.target, "; put it in a list");
  read_steps(document, chain, source + ": ");
  return chain;
}

Entry read_document(const std::filesystem::path& name) {
  const std::filesystem::path path = expand_home(name);
  const Bytes bytes = within(path.string(), [&] {
    std::error_code unknown;
    const std::uintmax_t size = std::filesystem::file_size(path, unknown);
    require(unknown || size <= kLargestFile, "a pipeline file can have at most ", kLargestFile,
            " bytes, got ", size);
    return read_file(path);
  });
  const std::string suffix = lower_case(path.extension());
  // JSON is YAML too, and so may have such a name.
  return within(
      [&] { return suffix == ".yaml" || suffix == ".yml" ? "only Python reads YAML" : ""; },
      [&] { return parse_document(bytes.text(), path.string()); });
}

void require_known(std::string_view what, std::string_view name,
                   std::span<const std::string> known) {
  if (std::ranges::find(known, name) == known.end()) fail_as_unknown(what, name, known);
}

void fail_as_unknown(std::string_view what, std::string_view name,
                     std::span<const std::string> known) {
  constexpr std::size_t kLongestName = 100;
  name = name.substr(0, kLongestName);
  const auto nearest = std::ranges::min_element(
      known, {}, [&](const std::string& other) { return edit_distance(name, other); });
  fail(ErrorKind::kValue, "there is no ", what, " '", name, "'",
       nearest != known.end() ? concat("; the nearest is '", *nearest, "'") : "");
}

}  // namespace voxaug::detail
