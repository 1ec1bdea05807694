#include "voxaug/loader/finder.h"

#include <algorithm>
#include <iomanip>

#include "voxaug/formats/file.h"

namespace voxaug::detail {

std::optional<std::filesystem::path> Finder::operator()(std::string relative) {
  if (relative.find('\0') != std::string::npos) return std::nullopt;
  std::ranges::replace(relative, '\\', '/');
  std::filesystem::path path = root_;
  for (const std::filesystem::path& part : std::filesystem::path(relative)) {
    if (part.empty() || part == ".") continue;
    if (std::error_code ignored; exists(path / part, ignored)) {
      path = path == "." ? part : path / part;
      continue;
    }
    const auto [listing, is_new] = listings_.try_emplace(path);
    for (const auto& file : is_new ? list_folder(path) : std::vector<std::filesystem::path>())
      listing->second.emplace(fold(file.filename()), file.filename());
    const std::string folded = fold(part);
    if (listing->second.count(folded) != 1) return std::nullopt;
    path /= listing->second.find(folded)->second;
  }
  return path;
}

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder) {
  if (!is_folder(folder)) return {};
  std::error_code error;
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder, error), {});
  if (error) fail(ErrorKind::kFile, "cannot list ", folder.string(), ": ", error.message());
  std::ranges::sort(files);
  return files;
}

std::pair<std::string, std::string> split_ending(const std::string& filename) {
  const std::string lower = lower_case(filename);
  // A numeric suffix is not a file extension: a DICOM folder is often named by its UID.
  const auto ending_before = [&](std::size_t end) {
    const std::size_t dot =
        lower.substr(0, end).find_last_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
    const bool is_ending = dot != std::string::npos && dot > 0 && dot + 1 < end &&
                           lower[dot] == '.' && lower[dot + 1] >= 'a';
    return is_ending ? dot : end;
  };
  std::size_t start = ending_before(lower.size());
  if (lower.substr(start) == ".gz") start = ending_before(start);
  return {filename.substr(0, start), filename.substr(start)};
}

std::optional<ChannelName> ChannelName::parse(const std::string& text) {
  const std::size_t mark = text.find_last_not_of("0123456789");
  if (text.size() < 6 || mark != text.size() - 5 || text[mark] != '_') return std::nullopt;
  return ChannelName{text.substr(0, mark), std::stoi(text.substr(mark + 1))};
}

std::string ChannelName::text() const {
  return concat(name, '_', std::setfill('0'), std::setw(4), number);
}

}  // namespace voxaug::detail
