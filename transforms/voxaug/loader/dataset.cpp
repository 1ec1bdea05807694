#include "voxaug/loader/dataset.h"

#include <algorithm>
#include <set>

#include "voxaug/core/arguments.h"
#include "voxaug/core/warnings.h"
#include "voxaug/formats/file.h"
#include "voxaug/loader/finder.h"
#include "voxaug/pipeline/files/json.h"

namespace voxaug {
namespace detail {
namespace {

/// The entry of that name in any letter case. Null if there is none.
const Value& entry_of(const Value& object, std::string_view name) {
  static const Value kAbsent;
  const Value* found = &kAbsent;
  if (const auto* entries = object.get_if<Value::Dict>()) {
    for (const auto& [given, value] : *entries) found = lower_case(given) == name ? &value : found;
  }
  return *found;
}

std::string excerpt(const Value& value) { return concat(value).substr(0, 200); }

template <class... Kinds>
const Value& entry_as(const Value& description, std::string_view name) {
  const Value& value = entry_of(description, name);
  require(value.is_null() || (value.get_if<Kinds>() || ...), "dataset.json: \"", name,
          "\" cannot be ", excerpt(value));
  return value;
}

int length_of(const Value& value) {
  const auto* list = value.get_if<Value::List>();
  const auto* dict = value.get_if<Value::Dict>();
  return static_cast<int>(list != nullptr ? list->size() : (dict != nullptr ? dict->size() : 0));
}

/// The paths under one key of an entry of the list.
std::vector<std::string> paths_under(const Value& given, const Value& entry, int least, int most) {
  const auto* list = given.get_if<Value::List>();
  const Value::List values = list != nullptr ? *list : Value::List(given.is_null() ? 0 : 1, given);
  const auto is_path = [](const Value& value) {
    return value.get_if<std::string>() != nullptr && !value.get_if<std::string>()->empty();
  };
  require(std::ssize(values) >= least && std::ssize(values) <= most &&
              std::ranges::all_of(values, is_path),
          R"(dataset.json: expected paths under "image" and "label", got )", excerpt(entry));
  return decoded<std::vector<std::string>>(values);
}

std::filesystem::path listed_file(Finder& find, const std::string& relative, const char* what) {
  if (std::optional<std::filesystem::path> path = find(relative)) return *std::move(path);
  fail(ErrorKind::kMissingFile, "the ", what, " ", relative, " of dataset.json is missing");
}

/// Returns the case, and whether its channel files were found by their numeric suffixes.
std::pair<DatasetCase, bool> listed_case(Finder& find, const Value& entry, int channel_count) {
  const auto* keys = entry.get_if<Value::Dict>();
  const Value& given = entry_of(entry, entry_of(entry, "image").is_null() ? "images" : "image");
  std::vector<std::string> images =
      paths_under(keys != nullptr ? given : entry, entry, 1, INT32_MAX);
  std::string first = images.front();
  std::ranges::replace(first, '\\', '/');
  first.erase(first.find_last_not_of('/') + 1);
  const auto [name, ending] = split_ending(first.substr(first.rfind('/') + 1));

  // nnU-Net's first version lists case.nii.gz, and stores case_0000.nii.gz.
  ChannelName channel{first.substr(0, first.size() - ending.size())};
  const bool is_numbered = images.size() == 1 && !find(first) && find(channel.text() + ending);
  if (is_numbered) {
    for (images.clear(); channel.number < channel_count || find(channel.text() + ending);
         ++channel.number)
      images.push_back(channel.text() + ending);
  }
  DatasetCase result{.name = name};
  for (const std::string& image : images)
    result.channels.push_back(listed_file(find, image, "image"));
  for (const std::string& label : paths_under(entry_of(entry, "label"), entry, 0, 1))
    result.label = listed_file(find, label, "label");
  if (keys != nullptr) {
    std::ranges::copy_if(*keys, std::back_inserter(result.others), [](const auto& item) {
      const std::string key = lower_case(item.first);
      return key != "image" && key != "images" && key != "label";
    });
  }
  return {std::move(result), is_numbered};
}

/// The unused channel files of these cases: those with a case's name and a number of at least
/// `used`.
std::set<std::filesystem::path> channels_beyond(int used, const std::vector<DatasetCase*>& cases,
                                                const Finder& find) {
  std::map<std::filesystem::path, std::set<std::string>> firsts;
  for (const DatasetCase* one : cases)
    firsts[one->channels.front().parent_path()].insert(find.fold(one->channels.front().filename()));
  std::set<std::filesystem::path> spare;
  for (const auto& [folder, names] : firsts) {
    for (const std::filesystem::path& path : list_folder(folder.empty() ? "." : folder)) {
      const auto [name, ending] = split_ending(path.filename());
      const std::optional<ChannelName> channel = ChannelName::parse(name);
      if (channel && channel->number >= used &&
          names.contains(find.fold(ChannelName{channel->name}.text() + ending)))
        spare.insert(path);
    }
  }
  return spare;
}

/// If dataset.json gives no channel count, only the channels that every case has are used.
void read_list(Finder& find, const Value::List& entries, int channel_count, Dataset& dataset) {
  dataset.cases.reserve(entries.size());
  std::vector<DatasetCase*> numbered;
  for (const Value& entry : entries) {
    auto [one, is_numbered] = listed_case(find, entry, channel_count);
    dataset.cases.push_back(std::move(one));
    if (is_numbered) numbered.push_back(&dataset.cases.back());
  }
  if (numbered.empty()) return;
  const DatasetCase& poorest =
      *std::ranges::min(numbered, {}, [](const DatasetCase* one) { return one->channels.size(); });
  const int used = channel_count > 0 ? channel_count : static_cast<int>(poorest.channels.size());
  if (const std::set spare = channels_beyond(used, numbered, find); !spare.empty()) {
    dataset.warnings.push_back(
        concat(spare.size(), " file(s) such as ", spare.begin()->string(), " are left out: ",
               channel_count > 0 ? concat("dataset.json has ", used, " channel(s)")
                                 : ChannelName{poorest.name, used}.text() + " is missing"));
  }
  for (DatasetCase* one : numbered) one->channels.resize(used);
}

void read_section(Finder& find, const std::string& section, Dataset& dataset) {
  const Value& description = dataset.description;
  const int declared = length_of(entry_as<Value::Dict, Value::List>(description, "channel_names"));
  if (const auto* list = entry_as<Value::List>(description, section).get_if<Value::List>()) {
    read_list(find, *list, declared > 0 ? declared : length_of(entry_of(description, "modality")),
              dataset);
  } else if (section != "training") {
    return;
  } else if (const auto* named = entry_of(description, "dataset").get_if<Value::Dict>()) {
    Value::List entries;
    for (const auto& [name, entry] : *named) entries.push_back(entry);
    read_list(find, entries, declared, dataset);
    for (std::size_t k = 0; k < named->size(); ++k) dataset.cases[k].name = (*named)[k].first;
  } else {
    const auto* ending = entry_as<std::string>(description, "file_ending").get_if<std::string>();
    dataset.cases = find_cases(find, declared, ending != nullptr ? *ending : "", dataset.warnings);
  }
  const auto is_labelled = [](const DatasetCase& one) { return one.label.has_value(); };
  const auto bare = std::ranges::find_if_not(dataset.cases, is_labelled);
  if (bare != dataset.cases.end() && std::ranges::any_of(dataset.cases, is_labelled))
    fail(ErrorKind::kMissingFile, "the case ", bare->name, " has no label, as others do");
}

}  // namespace

Dataset read_dataset(const std::filesystem::path& folder, const std::string& section,
                     const TextRules& rules) {
  if (!is_folder(folder))
    fail(ErrorKind::kMissingFile, folder.string(), ": there is no such folder");
  Finder find(folder, rules);
  Dataset dataset;
  if (const std::optional<std::filesystem::path> list = find("dataset.json")) {
    dataset.description = within(list->string(), [&] { return rules.read_json(*list); });
    if (dataset.description.get_if<Value::Dict>() == nullptr)
      fail(ErrorKind::kFile, list->string(), ": expected an object, got ",
           excerpt(dataset.description));
  }
  within(folder.string(), [&] { read_section(find, lower_case(section), dataset); });
  require(!dataset.cases.empty() || section != "training", folder.string(),
          " has no training cases");
  return dataset;
}

}  // namespace detail

Sample DatasetCase::sample() const {
  Value::List paths;
  for (const std::filesystem::path& channel : channels) paths.emplace_back(channel.string());
  Sample result{{"image", paths.size() == 1 ? paths.front() : Value(paths)}};
  if (label) result.set("label", Value(label->string()));
  return result;
}

std::vector<DatasetCase> list_dataset(const std::filesystem::path& folder,
                                      const std::string& section) {
  const auto read_json = [](const std::filesystem::path& path) {
    return detail::parse_json(detail::read_file(path).text());
  };
  detail::Dataset dataset = detail::read_dataset(folder, section, {detail::lower_case, read_json});
  for (const std::string& warning : dataset.warnings) detail::emit_warning(warning);
  return std::move(dataset.cases);
}

}  // namespace voxaug
