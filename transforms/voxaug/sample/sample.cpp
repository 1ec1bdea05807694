#include "voxaug/sample/sample.h"

#include <algorithm>

namespace voxaug {
namespace {

template <class Entries>
auto* find_in(Entries& entries, std::string_view key) {
  // Keys are looked up at every step for every patch, and most differ in their first letter.
  const auto found = std::ranges::find_if(entries, [key](const auto& entry) {
    return (key.empty() || entry.first.starts_with(key.front())) && entry.first == key;
  });
  return found == entries.end() ? nullptr : &found->second;
}

template <class Entries>
auto& require_in(Entries& entries, std::string_view key) {
  auto* found = find_in(entries, key);
  if (found == nullptr) detail::fail(ErrorKind::kMissingKey, "the sample has no key '", key, "'");
  return *found;
}

template <class Entries>
auto& image_in(Entries& entries, std::string_view key) {
  auto& item = require_in(entries, key);
  auto* image = std::get_if<Image>(&item);
  if (image == nullptr) {
    detail::fail(ErrorKind::kType, "expected an array",
                 key.empty() ? "" : detail::concat(" under '", key, "'"), ", got ",
                 item.describe());
  }
  return *image;
}

}  // namespace

std::string Item::describe() const {
  using detail::concat;
  if (const auto* value = std::get_if<Value>(this)) return concat(*value).substr(0, 200);
  if (const auto* image = std::get_if<Image>(this))
    return concat("a ", image->plan.dtype(), " array of shape ", image->plan.shape());
  if (const auto* index = std::get_if<VoxelIndex>(this))
    return concat("an index of ", index->size(), " voxels");
  return concat("a list of ", std::get<std::vector<Item>>(*this).size(), " items");
}

Sample::Sample(std::initializer_list<Entry> entries) {
  for (const auto& [key, item] : entries) set(key, item);
}

Item* Sample::find(std::string_view key) { return find_in(entries_, key); }
const Item* Sample::find(std::string_view key) const { return find_in(entries_, key); }
Item& Sample::at(std::string_view key) { return require_in(entries_, key); }
const Item& Sample::at(std::string_view key) const { return require_in(entries_, key); }
Image& Sample::image(std::string_view key) { return image_in(entries_, key); }
const Image& Sample::image(std::string_view key) const { return image_in(entries_, key); }

void Sample::set(std::string_view key, Item item) {
  if (Item* present = find(key)) {
    *present = std::move(item);
  } else {
    entries_.emplace_back(key, std::move(item));
  }
}

void Sample::erase(std::string_view key) {
  std::erase_if(entries_, [key](const Entry& entry) { return entry.first == key; });
}

const Tensor& Batch::operator[](std::string_view key) const { return require_in(tensors, key); }

}  // namespace voxaug
