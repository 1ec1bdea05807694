#include "voxaug/pipeline/definition.h"

#include <algorithm>
#include <sstream>

namespace voxaug::detail {
namespace {

std::vector<std::string> split_names(std::string_view names) {
  std::istringstream list{std::string(names)};
  std::vector<std::string> result;
  for (std::string name; std::getline(list >> std::ws, name, ',');) result.push_back(name);
  return result;
}

}  // namespace

void decode_fields(std::string_view transform, std::string_view names,
                   const std::vector<Field>& fields, const Value::Dict& arguments) {
  const std::vector<std::string> known = split_names(names);
  const bool has_keys =
      std::ranges::any_of(arguments, [](const auto& entry) { return entry.first == "keys"; });
  const std::string form = concat(transform, has_keys ? "d" : "");
  for (const auto& [name, value] : arguments) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end())
      fail(ErrorKind::kType, form, " has no argument '", name, "'; it takes ", names);
    try {
      const Field& field = fields[found - known.begin()];
      field.write(value, field.address);
    } catch (const Error& error) {
      throw error.within(concat(form, ": ", name));
    }
  }
}

Value::Dict encode_fields(std::string_view names, const std::vector<Field>& fields) {
  Value::Dict arguments;
  auto field = fields.begin();
  for (std::string& name : split_names(names)) {
    arguments.emplace_back(std::move(name), field->read(field->address));
    ++field;
  }
  return arguments;
}

}  // namespace voxaug::detail
