// Parses a pipeline file. C++ and Python share this parser, and each then builds its own steps.

#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "voxaug/pipeline/compose.h"

namespace voxaug::detail {

inline constexpr int kConfigVersion = 1;

/// One step of a pipeline file.
struct Entry {
  /// The step's location for error messages, such as "train.json: transforms[2]".
  std::string place;
  /// The class name in `_target_`, without its module.
  std::string target;
  /// The arguments as plain data. An argument that is itself a chain may be a reference, "@name".
  Value::Dict arguments;
  /// For a chain, the entries under `transforms`.
  std::vector<Entry> steps;
};

bool is_chain(std::string_view target);
/// A Compose or a choice, from the arguments that a file or Python gives it.
std::shared_ptr<Compose> make_chain(const std::string& kind, const Value::Dict& given,
                                    Compose::Steps steps);

/// Returns the outermost chain. `source` names the file in each `Entry::place` and in errors.
Entry parse_document(std::string_view json, const std::string& source);
Entry read_document(const std::filesystem::path& name);

/// Throws unless `name` is in `known`, and suggests the closest match. `what` is the kind of name,
/// such as "transform".
void require_known(std::string_view what, std::string_view name,
                   std::span<const std::string> known);
[[noreturn]] void fail_as_unknown(std::string_view what, std::string_view name,
                                  std::span<const std::string> known);

}  // namespace voxaug::detail
