#include "voxaug/loader/store/folder.h"

#include <algorithm>

#include "voxaug/loader/store/draft.h"
#include "voxaug/loader/store/entry.h"
#include "voxaug/loader/store/stamp.h"

namespace voxaug::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEntryEnding = ".v2.case";

/// The suffix after the hexadecimal name of a cache file. Empty for any other file.
std::string ending_of(const fs::path& file) {
  constexpr std::size_t kShortestName = 24;
  const std::string name = file.filename();
  const std::size_t end = name.find_first_not_of("0123456789abcdef");
  return end != std::string::npos && end >= kShortestName ? name.substr(end) : "";
}

FileStatus examine_entry(const fs::path& path, const fs::path& data_root) {
  // Failing to open the file does not show that it is damaged, so that error is passed on.
  const auto file = within(path.string(), [&] { return std::make_shared<EntryFile>(path); });
  try {
    const Value stamp = open_entry(file).stamp;
    const fs::path own = Stamps::root_of(stamp);
    for (const fs::path& root : {own.empty() || data_root.empty() ? own : data_root, own}) {
      if (Stamps(root).is_current(stamp, seen_path(path)))
        return {.verdict = "current", .is_stale = false};
    }
    // The entry may belong to a different dataset from the one in `data_root`.
    if (!own.empty() && !is_folder(own)) return {.verdict = "unknown", .is_stale = false};
    return {.verdict = "changed"};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnsupported) return {.verdict = "unknown", .is_stale = false};
    return {.verdict = "damaged"};
  }
}

}  // namespace

fs::path entry_path(const fs::path& folder, const std::string& name) {
  return folder / concat(name, kEntryEnding);
}

fs::path seen_path(fs::path entry) { return entry.replace_extension(".seen"); }

Listing list_entries(const fs::path& folder) {
  Listing listing;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    const std::string ending = ending_of(file);
    if (ending == kEntryEnding) listing.names.push_back(file.stem().stem());
    if (ending == ".v1.case") ++listing.entries_of_format_1;
  }
  std::ranges::sort(listing.names);
  return listing;
}

FileStatus examine(const fs::path& file, const fs::path& data_root, bool removes) {
  const std::string ending = ending_of(file);
  std::error_code error;
  const std::uintmax_t bytes = file_size(file, error);
  if (error) return {};
  if (ending.starts_with(".v") && ending.ends_with(".part")) {
    if (!Draft::clear_abandoned(file, removes)) return {};
    return {.verdict = "unfinished", .bytes = bytes};
  }
  FileStatus status{.is_stale = ending == ".v1.lock"};
  if (ending == ".v1.case") status = {.verdict = "old"};
  if (ending == kEntryEnding) status = examine_entry(file, data_root);
  if (removes && status.is_stale) {
    if (!remove(file, error) && error)
      fail(ErrorKind::kFile, "cannot remove ", file.string(), ": ", error.message());
    remove(seen_path(file), error);
  }
  status.bytes = bytes;
  return status;
}

}  // namespace voxaug::detail
