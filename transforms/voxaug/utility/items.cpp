#include "voxaug/utility/items.h"

#include <algorithm>
#include <regex>

namespace voxaug {
namespace {

constexpr std::string_view kNeedsKeys = "needs at least one key";

void give_own_memory(Item& item) {
  if (auto* image = std::get_if<Image>(&item)) image->plan.detach();
  if (auto* list = std::get_if<std::vector<Item>>(&item))
    std::ranges::for_each(*list, give_own_memory);
}

template <class Matches>
void erase_keys(Sample& sample, const Matches& matches) {
  std::vector<std::string> found;
  for (const auto& [key, item] : sample) {
    if (matches(key)) found.push_back(key);
  }
  for (const std::string& key : found) sample.erase(key);
}

template <class Matches>
Value without_entries(const Value& value, std::span<const std::string> parents,
                      const Matches& matches) {
  const auto* given = value.get_if<Value::Dict>();
  if (given == nullptr) detail::wrong_value("a dictionary", value);
  Value::Dict dict = *given;
  if (parents.empty()) {
    std::erase_if(dict, [&](const auto& entry) { return matches(entry.first); });
  } else {
    Value::set(dict, parents[0],
               without_entries(value.at(parents[0]), parents.subspan(1), matches));
  }
  return dict;
}

std::function<bool(const std::string&)> searching_for(const std::string& pattern) {
  try {
    return [expression = std::regex(pattern)](const std::string& name) {
      return std::regex_search(name, expression);
    };
  } catch (const std::regex_error& error) {
    detail::fail(ErrorKind::kValue, "DeleteItemsd: '", pattern,
                 "' is no regular expression: ", error.what());
  }
}

}  // namespace

CopyItems::CopyItems(const Options& options) : KeyedTransform(kName, options) {
  constexpr int kMostTimes = 1 << 16;
  require_argument(is_dictionary_form(), kNeedsKeys);
  require_argument(options.times > 0 && options.times <= kMostTimes, "times must be from 1 to ",
                   kMostTimes, ", got ", options.times);
  for (int time = 0; time < options.times; ++time) {
    for (const std::string& key : keys()) names_.push_back(detail::concat(key, '_', time));
  }
  if (!options.names) return;
  require_argument(options.names->size() == std::ssize(names_), "there are ", options.names->size(),
                   " names for ", names_.size(), " copies");
  names_ = options.names->values();
}

void CopyItems::apply(Sample& sample, Run& /*run*/) const {
  for (std::size_t first = 0; first < names_.size(); first += keys().size()) {
    std::vector<Sample::Entry> copies;
    for_each_item(sample, [&](Item& item, int k) { copies.emplace_back(names_[first + k], item); });
    for (auto& [key, copy] : copies) {
      if (sample.contains(key))
        detail::fail(ErrorKind::kMissingKey, "the sample already has the key '", key, "'");
      give_own_memory(copy);
      sample.set(key, std::move(copy));
    }
  }
}

SelectItems::SelectItems(const Options& options) : KeyedTransform(kName, options) {
  require_argument(is_dictionary_form(), kNeedsKeys);
}

void SelectItems::apply(Sample& sample, Run& /*run*/) const {
  for_each_item(sample, [](Item&, int) {});
  erase_keys(sample, [&](const std::string& key) {
    return key != kDrawsKey && std::ranges::find(keys(), key) == keys().end();
  });
}

DeleteItems::DeleteItems(const Options& options) : KeyedTransform(kName, options) {
  require_argument(is_dictionary_form(), kNeedsKeys);
  require_argument(!options.sep.empty(), "sep cannot be empty");
  require_one_per_key("use_re", options.use_re);
  for (int k = 0; k < std::ssize(keys()); ++k) {
    Path& path = paths_.emplace_back();
    std::string rest = keys()[k];
    for (std::size_t end = 0; (end = rest.find(options.sep)) != std::string::npos;) {
      path.parents.push_back(rest.substr(0, end));
      rest.erase(0, end + options.sep.size());
    }
    path.matches = [rest](const std::string& name) { return name == rest; };
    if (options.use_re[k]) path.matches = searching_for(rest);
  }
}

void DeleteItems::apply(Sample& sample, Run& /*run*/) const {
  for (const auto& [parents, matches] : paths_) {
    if (parents.empty()) {
      erase_keys(sample, matches);
      continue;
    }
    Item& outer = sample.at(parents.front());
    const auto* value = std::get_if<Value>(&outer);
    detail::require(value != nullptr, "key '", parents.front(), "': expected a dictionary, got ",
                    outer.describe());
    outer = without_entries(*value, std::span(parents).subspan(1), matches);
  }
}

ConcatItems::ConcatItems(const Options& options)
    : KeyedTransform(kName, options), target_(options.name), dim_(options.dim) {
  require_argument(is_dictionary_form(), kNeedsKeys);
  if (dim_ == 0) pair_voxels();
}

void ConcatItems::apply(Sample& sample, Run& run) const {
  std::optional<Image> whole;
  Dims swapped;
  std::vector<Plan> parts;
  for_each_item(sample, [&](Item& item, int) {
    const Image& image = as_image(item);
    const int axis = detail::axis_of(image.plan.shape(), dim_);
    if (!whole) {
      whole = image;
      swapped = Dims::swapping(image.plan.rank(), 0, axis);
    }
    detail::require(image.plan.rank() == whole->plan.rank() &&
                        image.plan.shape().without(axis) == whole->plan.shape().without(axis),
                    "the shapes ", whole->plan.shape(), " and ", image.plan.shape(),
                    " cannot be joined along dim ", dim_);
    parts.push_back(image.plan);
    parts.back().permute(run, swapped);
    if (image.plan.is_unread()) parts.back().flush(run);  // Here, where an error names the key.
  });
  if (!whole) return;
  ++run.tally().flushes;
  whole->plan = Plan::concatenate(run, parts);
  if (swapped[0] != 0) whole->plan.permute(run, swapped);
  sample.set(target_, *std::move(whole));
}

}  // namespace voxaug
