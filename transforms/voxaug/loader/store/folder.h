// The files of a `cache_dir`.

#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace voxaug::detail {

std::filesystem::path entry_path(const std::filesystem::path& folder, const std::string& name);
/// The file in which `Stamps::is_current` remembers that it has checked the sources of `entry`.
std::filesystem::path seen_path(std::filesystem::path entry);

struct Listing {
  /// Sorted.
  std::vector<std::string> names;
  std::int64_t entries_of_format_1 = 0;
};

/// Opens no file. A folder that cannot be listed is empty.
Listing list_entries(const std::filesystem::path& folder);

struct FileStatus {
  /// "current", "unknown" if its dataset is not on this machine, or else why it is stale.
  std::string verdict;
  bool is_stale = true;
  std::uintmax_t bytes = 0;
};

/// Checks whether one file of a cache folder is stale, and if so removes it when `removes` is set.
/// A file that voxaug did not write gets an empty verdict. If an entry was made with a data root,
/// its sources are also looked for under `data_root`.
FileStatus examine(const std::filesystem::path& file, const std::filesystem::path& data_root,
                   bool removes);

}  // namespace voxaug::detail
