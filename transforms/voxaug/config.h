/// @file
/// Pipelines as JSON: {"version": 1, "transforms": [{"_target_": "Spacingd", "keys": ...}, ...]}.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "voxaug/pipeline/compose.h"

namespace voxaug {

/// Transforms that a pipeline file can refer to by name. For example, {"_target_": "Invertd",
/// "transform": "@preprocessing"} needs an entry "preprocessing".
using References = std::map<std::string, std::shared_ptr<const Transform>, std::less<>>;

/// Builds the Compose that a JSON pipeline file describes. Nothing in the file is ever run as code.
std::shared_ptr<Compose> from_config(const std::filesystem::path& path,
                                     const References& references = {});

/// Like `from_config`, but takes the JSON text instead of a path.
std::shared_ptr<Compose> parse_config(std::string_view json, const References& references = {});

/// Returns the JSON text from which `parse_config` rebuilds `chain`. The state of the random
/// generators is not saved. Throws if a step is neither built in nor added by `register_transform`.
std::string to_config(const Compose& chain, const References& references = {});

}  // namespace voxaug
