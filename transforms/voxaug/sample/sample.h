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

/// One value of a sample: plain data, an image, a set of voxels, or a list of items.
struct Item : std::variant<Value, Image, VoxelIndex, std::vector<Item>> {
  using variant::variant;

  // NOLINTNEXTLINE(google-explicit-constructor): a tensor in a sample is an image at the origin.
  Item(Tensor voxels) : variant(Image(std::move(voxels))) {}

  /// Says in a few words what kind of item this is, for error messages.
  std::string describe() const;
};

/// A dictionary of items, such as {"image": ..., "label": ...}, which is what a transform takes and
/// returns. The items stay in the order in which they were added.
class Sample {
 public:
  using Entry = std::pair<std::string, Item>;

  Sample() = default;
  Sample(std::initializer_list<Entry> entries);

  /// Null if the key is absent.
  Item* find(std::string_view key);
  const Item* find(std::string_view key) const;
  bool contains(std::string_view key) const { return find(key) != nullptr; }

  /// `at` and `image` throw if the key is absent, and `image` also if the item is not an image.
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

/// A batch of samples, whose images are stacked into one tensor for each key.
struct Batch {
  /// The stacked tensors with their keys. Each is (N, ...), for N samples.
  std::vector<std::pair<std::string, Tensor>> tensors;
  /// The individual samples. Their images are views of `tensors`, and carry the affines.
  Samples samples;
  /// The keys whose arrays have a row for each box or point. They are not stacked, and appear only
  /// in `samples`.
  std::vector<std::string> listed;

  /// The stacked tensor of `key`.
  const Tensor& operator[](std::string_view key) const;
};

}  // namespace voxaug
