/// @file
/// Steps that leave the voxels as they are. An Image in C++ always has its metadata.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class Identity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Identity";
  static constexpr Schema kSchema{.summary = "Change nothing."};

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys)
  };

  explicit Identity(const Options& options) : KeyedTransform(kName, options) {}

 private:
  void apply(Sample& sample, Run& /*run*/) const override {
    for_each_item(sample, [](Item&, int) {});
  }
};

class FromMetaTensor final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "FromMetaTensor";
  static constexpr Schema kSchema{
      .summary = R"(Split a MetaTensor into a plain array, its metadata under "key_meta_dict" and
        its history under "key_transforms". In C++ it changes nothing.)",
      .arguments = R"(
        data_type: "tensor" or "numpy", for all keys or for each.)",
      .traits = Schema::kDictionaryOnly};

  struct Options {
    Keys keys;
    Each<std::string> data_type = "tensor";
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, data_type, allow_missing_keys)
  };

  explicit FromMetaTensor(const Options& options) : KeyedTransform(kName, options) {}

 private:
  void apply(Sample& sample, Run& /*run*/) const override {
    for_each_item(sample, [](Item&, int) {});
  }
};

class ToMetaTensor final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ToMetaTensor";
  static constexpr Schema kSchema{
      .summary = R"(Join what `FromMetaTensord` has split into a MetaTensor. In C++ it changes
        nothing.)",
      .traits = Schema::kDictionaryOnly};

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys)
  };

  explicit ToMetaTensor(const Options& options) : KeyedTransform(kName, options) {}

 private:
  void apply(Sample& sample, Run& /*run*/) const override {
    for_each_item(sample, [](Item&, int) {});
  }
};

}  // namespace voxaug
