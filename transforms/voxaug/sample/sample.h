#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "voxaug/core/voxel_index.h"
#include "voxaug/sample/image.h"

namespace voxaug {

/// One value of a sample.
struct Item : std::variant<Value, Image, VoxelIndex, std::vector<Item>> {
  using variant::variant;

  // NOLINTNEXTLINE(google-explicit-constructor): a tensor in a sample is an image at the origin.
  Item(Tensor voxels) : variant(Image(std::move(voxels))) {}

  /// A few words for error messages.
  std::string describe() const;
};

/// Named items, in the order in which they were added.
class Sample {
 public:
  using Entry = std::pair<std::string, Item>;

  Sample() = default;
  Sample(std::initializer_list<Entry> entries);

  /// Null if the key is absent.
  Item* find(std::string_view key);
  const Item* find(std::string_view key) const;
  bool contains(std::string_view key) const { return find(key) != nullptr; }

  /// These throw if the key is absent or holds something else.
  Item& at(std::string_view key);
  const Item& at(std::string_view key) const;
  Image& image(std::string_view key);
  const Image& image(std::string_view key) const;

  void set(std::string_view key, Item item);
  void erase(std::string_view key);
  void reserve(std::size_t count) { entries_.reserve(count); }

  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

using Samples = std::vector<Sample>;

/// Samples whose images lie side by side in one tensor a key.
struct Batch {
  /// Each is (N, ...), with one sample after another.
  std::vector<std::pair<std::string, Tensor>> tensors;
  /// Their images are views of `tensors`, and have the affines.
  Samples samples;
  /// The keys that have a row for each box or point. They are only in `samples`.
  std::vector<std::string> listed;

  const Tensor& operator[](std::string_view key) const;
};

}  // namespace voxaug
