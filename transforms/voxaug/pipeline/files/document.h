// The form of a pipeline file, which C++ and Python read alike before each builds its own steps.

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
  /// Such as "train.json: transforms[2]".
  std::string place;
  /// Without its module.
  std::string target;
  /// Plain data, but for an argument that is a chain, which may be "@name".
  Value::Dict arguments;
  /// What a chain has under `transforms`.
  std::vector<Entry> steps;
};

bool is_chain(std::string_view target);
/// A Compose or a choice, from the arguments that a file or Python gives it.
std::shared_ptr<Compose> make_chain(const std::string& kind, const Value::Dict& given,
                                    Compose::Steps steps);

/// The outermost chain. `source` starts each place, and each error.
Entry parse_document(std::string_view json, const std::string& source);
Entry read_document(const std::filesystem::path& name);

/// Throws unless `name` is among `known`, with the nearest that is. `what` is such as "transform".
void require_known(std::string_view what, std::string_view name,
                   std::span<const std::string> known);
[[noreturn]] void fail_as_unknown(std::string_view what, std::string_view name,
                                  std::span<const std::string> known);

}  // namespace voxaug::detail
