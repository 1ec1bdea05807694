// The files of a `cache_dir`.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace voxaug::detail {

std::filesystem::path entry_path(const std::filesystem::path& folder, const std::string& name);
/// Where `Stamps::is_current` notes what it has found.
std::filesystem::path seen_path(std::filesystem::path entry);

struct Listing {
  /// Sorted.
  std::vector<std::string> names;
  std::int64_t entries_of_format_1 = 0;
};

/// Opens no file. A folder that cannot be listed is empty.
Listing list_entries(const std::filesystem::path& folder);

struct Finding {
  /// "current", "unknown" if its dataset is not on this machine, or else why it is stale.
  std::string verdict;
  bool is_stale = true;
  std::uintmax_t bytes = 0;
};

/// Judges one file of a folder, and with `removes` removes it if it is stale. A file that voxaug
/// did not write has no verdict. An entry with a root is tried under `data_root` too.
Finding examine(const std::filesystem::path& file, const std::filesystem::path& data_root,
                bool removes);

}  // namespace voxaug::detail
