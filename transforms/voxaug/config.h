// Pipelines as JSON: {"version": 1, "transforms": [{"_target_": "Spacingd", "keys": ...}, ...]}.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "voxaug/pipeline/compose.h"

namespace voxaug {

/// Chains that a file may name, as in {"_target_": "Invertd", "transform": "@preprocessing"}.
using References = std::map<std::string, std::shared_ptr<const Transform>, std::less<>>;

/// The chain that a pipeline file describes. Nothing in a file is ever run as code.
std::shared_ptr<Compose> from_config(const std::filesystem::path& path,
                                     const References& references = {});

/// The same for the text of such a file.
std::shared_ptr<Compose> parse_config(std::string_view json, const References& references = {});

/// The text of a file that gives `chain` again, without the state of its generators. Throws if a
/// step is neither the library's nor one that `register_transform` has added.
std::string to_config(const Compose& chain, const References& references = {});

}  // namespace voxaug
