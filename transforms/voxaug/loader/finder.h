#pragma once

#include <map>

#include "voxaug/loader/dataset.h"

namespace voxaug::detail {

/// Finds the files that dataset.json names. It may have been written on Windows, so both kinds of
/// slash are accepted and letter case is ignored. Each folder is listed only once.
class Finder {
 public:
  Finder(std::filesystem::path root, const TextRules& rules)
      : root_(std::move(root)), rules_(&rules) {}

  std::optional<std::filesystem::path> operator()(std::string relative);
  std::string fold(const std::string& name) const { return rules_->fold(name); }

 private:
  std::filesystem::path root_;
  const TextRules* rules_;
  /// For each folder, its file names, keyed by the result of `fold`.
  std::map<std::filesystem::path, std::multimap<std::string, std::string>> listings_;
};

/// What a folder holds, sorted. Empty for a file.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// Splits a file name into its stem and extension. An extension such as ".nii.gz" stays whole.
std::pair<std::string, std::string> split_ending(const std::string& filename);

/// "name_0001", as nnU-Net numbers channels.
struct ChannelName {
  std::string name;
  int number = 0;

  static std::optional<ChannelName> parse(const std::string& text);
  std::string text() const;
};

/// The cases of imagesTr and labelsTr. `channel_count` is 0 if it is not known.
std::vector<DatasetCase> find_cases(Finder& find, int channel_count, const std::string& ending,
                                    std::vector<std::string>& warnings);

}  // namespace voxaug::detail
