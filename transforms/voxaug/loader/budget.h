#pragma once

#include <filesystem>

#include "voxaug/loader/options.h"

namespace voxaug::detail {

/// The machine's memory, or the lowest limit of this process's cgroup and of those above it.
/// `root` holds /proc and /sys.
double memory_limit(const std::filesystem::path& root = "/");

/// The bytes that the options give each tier, or else its default.
double host_budget_of(const LoaderOptions& options);
double gpu_budget_of(const LoaderOptions& options);
/// The bytes of the host's tier that all the loaders of this process may pin together.
double pinned_budget_of(const LoaderOptions& options);

}  // namespace voxaug::detail
