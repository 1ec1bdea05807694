#include "voxaug/pipeline/definition.h"

#include <algorithm>

#include "voxaug/pipeline/files/json.h"

namespace voxaug {
namespace {

using detail::concat;
using detail::Field;
using detail::require;

constexpr std::string_view kCommonArguments = R"(
  keys (key): the items of the sample to transform.
  allow_missing_keys (dictionary): whether a key that the sample lacks is skipped, and no error.
  prob: the probability that the transform is applied, from 0 to 1.
  lazy: whether it merges with the lazy steps next to it, so that the image is interpolated once.
    An enclosing Compose overrides this, unless its own is None.
  dtype: the element type of the result. None keeps that of the input.
  device: where the work is done and the result stays. None means where the input is.)";

std::vector<std::string> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(separators, end)) != std::string_view::npos;) {
    end = text.find_first_of(separators, start);
    parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

/// Splits a schema's text into entries, and joins the indented lines of each entry into one.
std::vector<std::string> entries_in(std::string_view text) {
  std::vector<std::string> entries;
  std::size_t entry_indent = std::string::npos;
  for (const std::string& line : split_at(text, "\n")) {
    const std::size_t indent = line.find_first_not_of(' ');
    if (indent == std::string::npos) continue;
    if (indent > entry_indent) {
      entries.back() += line.substr(indent - 1);
    } else {
      entries.push_back(line.substr(entry_indent = indent));
    }
  }
  return entries;
}

/// Truncates `text` at the first `separator`, and returns what followed the separator.
std::string cut_off(std::string& text, std::string_view separator) {
  const std::size_t place = text.find(separator);
  if (place == std::string::npos) return {};
  std::string rest = text.substr(place + separator.size());
  text.resize(place);
  return rest;
}

void set_mark(Parameter& parameter, const std::string& mark) {
  const bool is_known = mark == "key" || mark == "array" || mark == "dictionary" || mark == "c++" ||
                        mark == "python" || mark == "chain";
  require(is_known, "there is no mark '", mark, "'");
  if (mark == "key") parameter.role = Parameter::Role::kKey;
  if (mark == "chain") parameter.role = Parameter::Role::kChain;
  if (mark == "python") parameter.is_python_only = true;
  if (mark == "key" || mark == "dictionary" || mark == "c++") parameter.in_array_form = false;
  if (mark == "array" || mark == "c++") parameter.in_dictionary_form = false;
}

std::string written(const detail::TypeName& type) {
  if (!type.spellings.empty()) return concat("Literal[", detail::quoted_list(type.spellings), ']');
  if (type.element != nullptr) return concat(type.name, '[', written(*type.element), ']');
  return std::string(type.name);
}

Parameter::Role role_of(const detail::TypeName& type) {
  if (type.element != nullptr) return role_of(*type.element);
  if (&type == &detail::kTypeName<DType>) return Parameter::Role::kDType;
  return &type == &detail::kTypeName<Device> ? Parameter::Role::kDevice : Parameter::Role::kValue;
}

}  // namespace

Definition::Definition(const detail::Recipe& recipe) try
    : recipe_(&recipe), default_options_(recipe.default_options()) {
  const std::vector<std::string> names = split_at(recipe.names, ", ");
  std::vector<Field> fields(field_count_ = names.size());
  const bool has_chain = recipe.open(default_options_, fields.data()) != nullptr;
  for (int i = 0; i < std::ssize(names); ++i) {
    parameters_.push_back({.name = names[i],
                           .type = written(*fields[i].type),
                           .default_value = fields[i].read(fields[i].address),
                           .role = role_of(*fields[i].type),
                           .is_required = i < recipe.required});
  }
  read_entries(schema().arguments, /*are_own=*/true);
  for (const std::string_view shared : schema().shares) read_entries(shared, /*are_own=*/false);
  read_entries(kCommonArguments, /*are_own=*/false);

  require(!schema().summary.empty(), "it has no summary");
  for (const Parameter& parameter : parameters_)
    require(!parameter.doc.empty(), "the argument '", parameter.name, "' has no documentation");
  require(std::ranges::count(parameters_, Parameter::Role::kChain, &Parameter::role) ==
              (has_chain ? 1 : 0),
          "Options::chain() and one argument with the mark 'chain' need each other");
  for (const bool with_keys : {false, true}) signature(with_keys);
} catch (const Error& error) {
  throw error.within(concat("the schema of ", recipe.name));
}

void Definition::read_entries(std::string_view entries, bool are_own) {
  for (std::string& head : entries_in(entries)) {
    const std::string doc = cut_off(head, ": ");
    const std::string default_value = cut_off(head, " = ");
    const std::vector<std::string> marks = split_at(cut_off(head, "("), ", )");
    const bool is_no_field =
        std::ranges::count(marks, "python") + std::ranges::count(marks, "chain") > 0;
    for (const std::string& name : split_at(head, ", ")) {
      if (are_own && is_no_field) parameters_.push_back({.name = name});
      const auto parameter = std::ranges::find(parameters_, name, &Parameter::name);
      const bool is_open = parameter != parameters_.end() && parameter->doc.empty();
      require(is_open || !are_own, "it documents '", name, "', which is no argument, or twice");
      if (parameter == parameters_.end()) continue;
      if (is_open) parameter->doc = doc;
      for (const std::string& mark : marks) set_mark(*parameter, mark);
      if (!default_value.empty()) parameter->default_value = detail::parse_json(default_value);
      require(default_value.empty() || parameter->is_python_only, "the default of '", name,
              "' belongs in Options");
    }
  }
}

const Parameter* Definition::find(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters_, parameter, &Parameter::name);
  return found != parameters_.end() ? &*found : nullptr;
}

std::vector<std::string> Definition::signature(bool with_keys) const {
  std::vector<std::string> rest;
  for (const Parameter& parameter : parameters_) {
    if (with_keys ? parameter.in_dictionary_form : parameter.in_array_form)
      rest.push_back(parameter.name);
  }
  auto names = split_at(with_keys ? schema().dictionary_order : schema().array_order, " ");
  for (const std::string& name : names)
    require(std::erase(rest, name) == 1, "an order names '", name, "', which that form lacks");
  names.insert(names.end(), rest.begin(), rest.end());
  return names;
}

Value::Dict Definition::example() const {
  Value::Dict arguments;
  if (find("keys") != nullptr) arguments.emplace_back("keys", "image");
  const auto given = detail::parse_json(schema().example);
  if (given.get_if<Value::Dict>() == nullptr) detail::wrong_value("an object as example", given);
  for (const auto& [name, value] : *given.get_if<Value::Dict>()) Value::set(arguments, name, value);
  if (schema().has(Schema::kGated)) Value::set(arguments, "prob", 1);
  return arguments;
}

std::shared_ptr<Transform> Definition::build(const Value::Dict& arguments, Chain chain) const {
  std::any options = default_options_;
  std::vector<Field> fields(field_count_);
  if (Chain* member = recipe_->open(options, fields.data())) *member = std::move(chain);
  const bool has_keys = std::ranges::count(arguments, "keys", &Value::Dict::value_type::first) > 0;
  const std::string form = concat(name(), has_keys ? "d" : "");
  for (const auto& [argument, value] : arguments) {
    const Parameter* parameter = find(argument);
    const std::size_t place = parameter != nullptr ? parameter - parameters_.data() : field_count_;
    if (place >= field_count_) {
      detail::fail(ErrorKind::kType, form, " has no argument '", argument, "'; it takes ",
                   recipe_->names);
    }
    const Field& field = fields[place];
    detail::within(concat(form, ": ", argument), [&] { field.write(value, field.address); });
  }
  return std::shared_ptr<Transform>(recipe_->construct(options));
}

std::shared_ptr<Transform> Definition::rebuild(const Transform& step) const {
  return std::shared_ptr<Transform>(recipe_->construct(options_of(step)));
}

bool Definition::has_options_of(const Transform& step) const {
  const auto* keyed = dynamic_cast<const KeyedTransform*>(&step);
  return keyed != nullptr && keyed->given_options().type() == default_options_.type();
}

const std::any& Definition::options_of(const Transform& step) const {
  require(has_options_of(step), step.name(), " was not made with the options of ", name());
  return static_cast<const KeyedTransform&>(step).given_options();
}

std::pair<Value::Dict, Definition::Chain> Definition::arguments_of(const Transform& step) const {
  std::any options = options_of(step);
  std::vector<Field> fields(field_count_);
  const Chain* chain = recipe_->open(options, fields.data());
  Value::Dict arguments;
  for (const Field& field : fields)
    arguments.emplace_back(parameters_[arguments.size()].name, field.read(field.address));
  return {std::move(arguments), chain != nullptr ? *chain : nullptr};
}

}  // namespace voxaug
