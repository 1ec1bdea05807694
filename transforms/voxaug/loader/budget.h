#pragma once

#include <filesystem>

#include "voxaug/loader/options.h"

namespace voxaug::detail {

/// The machine's memory, or the lowest limit of this process's cgroup and of those above it.
/// `root` holds /proc and /sys.
double memory_limit(const std::filesystem::path& root = "/");

/// The cache's budgets in bytes, on the host and on the GPU: those in the options, or the defaults.
double host_budget_of(const LoaderOptions& options);
double gpu_budget_of(const LoaderOptions& options);
/// How many bytes of the host cache may be pinned, by all the loaders of this process together.
double pinned_budget_of(const LoaderOptions& options);

}  // namespace voxaug::detail
