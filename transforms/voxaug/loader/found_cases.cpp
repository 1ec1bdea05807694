// Finds the cases of a dataset folder that does not list them.

#include <algorithm>
#include <set>

#include "voxaug/formats/file.h"
#include "voxaug/loader/finder.h"

namespace voxaug::detail {
namespace {

using Files = std::map<std::string, std::filesystem::path>;
using Channels = std::map<std::string, std::vector<std::filesystem::path>>;

/// Whether a file is clutter, such as "._spleen_2.nii.gz" in the Decathlon's archives, or the
/// companion of a header file.
bool is_no_image(std::string lower) {
  if (lower.starts_with('.') || lower == "thumbs.db" || lower == "desktop.ini") return true;
  if (lower.ends_with(".gz")) lower.resize(lower.size() - 3);
  return std::ranges::any_of(
      std::array{".raw", ".zraw", ".img", ".json", ".txt", ".md", ".csv", ".tsv", ".bval", ".bvec"},
      [&](const char* ending) { return lower.ends_with(ending); });
}

/// The images by their names. A folder among them is a DICOM series.
Files images_in(const std::optional<std::filesystem::path>& folder, const std::string& ending) {
  Files images;
  for (const std::filesystem::path& path : list_folder(folder.value_or(""))) {
    const std::string filename = path.filename();
    if (is_no_image(lower_case(filename)) || !lower_case(filename).ends_with(lower_case(ending)))
      continue;
    const auto [other, is_new] =
        images.emplace(is_folder(path) ? filename : split_ending(filename).first, path);
    require(is_new, path.parent_path().filename().string(), " has both ",
            other->second.filename().string(), " and ", filename);
  }
  return images;
}

/// Whether the 0001 of "name_0001" is a channel number, as in nnU-Net, rather than a case number.
bool are_channels(const Files& images, const Files& folded_labels, const Finder& find) {
  std::set<std::string> names;
  bool has_first = false;
  for (const auto& [text, path] : images) {
    const std::optional<ChannelName> channel = ChannelName::parse(text);
    if (!channel || folded_labels.contains(find.fold(text))) return false;
    names.insert(channel->name);
    has_first |= channel->number == 0;
  }
  if (!folded_labels.empty() || !has_first) return !folded_labels.empty() && !images.empty();
  if (images.size() > 1 && names.size() == 1) {
    fail(ErrorKind::kValue, images.begin()->first, " and ", std::next(images.begin())->first,
         " may be two cases, or two channels of one; add a dataset.json with a list \"training\" "
         "or with \"channel_names\"");
  }
  return true;
}

Channels grouped(const Files& images, int channel_count) {
  Channels groups;
  int count = channel_count;
  for (const auto& [text, path] : images) {
    const std::string filename = path.filename();
    const std::optional<ChannelName> channel = ChannelName::parse(text);
    if (!channel)
      fail(ErrorKind::kValue, filename, " lacks the number of its channel, as in ", text, "_0000");
    require(channel_count == 0 || channel->number < channel_count, filename, " is beyond the ",
            channel_count, " channel(s) of dataset.json");
    count = std::max(count, channel->number + 1);
    groups[channel->name].push_back(path);
  }
  for (const auto& [name, group] : groups) {
    for (ChannelName channel{name}; channel.number < count; ++channel.number) {
      if (!images.contains(channel.text()))
        fail(ErrorKind::kMissingFile, "the channel ", channel.text(), " is missing from imagesTr");
    }
  }
  return groups;
}

}  // namespace

std::vector<DatasetCase> find_cases(Finder& find, int channel_count, const std::string& ending,
                                    std::vector<std::string>& warnings) {
  if (!find("imagesTr"))
    fail(ErrorKind::kMissingFile,
         "there is neither a folder imagesTr nor a list in a dataset.json");
  const Files images = images_in(find("imagesTr"), ending);
  const Files labels = images_in(find("labelsTr"), ending);
  Files alike;
  for (const auto& [name, path] : labels) alike[find.fold(name)] = path;
  Channels channels;
  if (channel_count > 0 || are_channels(images, alike, find)) {
    channels = grouped(images, channel_count);
  } else {
    for (const auto& [name, path] : images) channels[name] = {path};
  }

  std::vector<DatasetCase> cases;
  std::map<std::filesystem::path, std::string> owners;
  for (auto& [name, files] : channels) {
    cases.push_back({.name = name, .channels = std::move(files)});
    if (labels.empty()) continue;
    if (!labels.contains(name) && !alike.contains(find.fold(name)))
      fail(ErrorKind::kMissingFile, "the case ", name, " has no label in labelsTr");
    const std::filesystem::path label =
        labels.contains(name) ? labels.at(name) : alike[find.fold(name)];
    if (const auto [owner, is_new] = owners.emplace(label, name); !is_new) {
      warnings.push_back(concat("the cases ", owner->second, " and ", name, " both get the label ",
                                label.string()));
    }
    cases.back().label = label;
  }
  for (const auto& [name, label] : labels) {
    if (!owners.contains(label))
      fail(ErrorKind::kMissingFile, "the label ", label.filename().string(),
           " has no image in imagesTr");
  }
  return cases;
}

}  // namespace voxaug::detail
