/// @file
/// Steps that add, drop or join the items of a sample.

#pragma once

#include <functional>

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class CopyItems final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "CopyItems";
  static constexpr Schema kSchema{
      .summary = "Add copies of items under new keys. No voxel is copied until one is needed.",
      .arguments = R"(
        times: the number of copies of each.
        names (key): for the first copy of each key, then the second. None gives "key_0", ...)",
      .traits = Schema::kDictionaryOnly};

  struct Options {
    Keys keys;
    int times = 1;
    std::optional<Keys> names;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, times, names, allow_missing_keys)
  };

  explicit CopyItems(const Options& options);

  std::vector<std::string> inputs() const override {
    return keys_and({names_.begin(), names_.end()});
  }

 private:
  void apply(Sample& sample, Run& run) const override;

  std::vector<std::string> names_;
};

class SelectItems final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SelectItems";
  static constexpr Schema kSchema{.summary = "Drop all items but those under `keys`.",
                                  .arguments = R"(
        keys: the items to keep.)",
                                  .traits = Schema::kDictionaryOnly};

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys)
  };

  explicit SelectItems(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

class DeleteItems final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "DeleteItems";
  static constexpr Schema kSchema{.summary = "Drop items, if they are there.",
                                  .arguments = R"(
        keys: the items to drop.
        sep: separates a key from the name of an entry in its value, as in "image_meta_dict.dim".
        use_re: whether the last part of a key is a regular expression, found anywhere in a name.)",
                                  .traits = Schema::kDictionaryOnly};

  struct Options {
    Keys keys;
    std::string sep = ".";
    Each<bool> use_re = false;
    static constexpr bool allow_missing_keys = true;  // NOLINT(*-identifier-naming)
    VOXAUG_ARGUMENTS(1, keys, sep, use_re)
  };

  explicit DeleteItems(const Options& options);

  /// Empty, because this step reads no item's voxels.
  std::vector<std::string> inputs() const override { return {}; }

 private:
  struct Path {
    std::vector<std::string> parents;
    std::function<bool(const std::string&)> matches;
  };

  void apply(Sample& sample, Run& run) const override;

  std::vector<Path> paths_;
};

class ConcatItems final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ConcatItems";
  static constexpr Schema kSchema{
      .summary = "Join arrays along an axis. The result has the metadata of the first.",
      .arguments = R"(
        name (key): where the result goes.
        dim: the axis, from 0 for the channels.)",
      .traits = Schema::kDictionaryOnly,
      .example = R"({"keys": ["image", "label"], "name": "both"})"};

  struct Options {
    Keys keys;
    std::string name;
    int dim = 0;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, name, dim, allow_missing_keys)
  };

  explicit ConcatItems(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  std::string target_;
  int dim_;
};

}  // namespace voxaug
