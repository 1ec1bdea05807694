/// @file
/// Steps that pick classes out of a label.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class LabelFilter final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LabelFilter";
  static constexpr Schema kSchema{.summary = "Zero all but some classes. The type is kept.",
                                  .arguments = R"(
        applied_labels: the classes that stay.)",
                                  .example = R"({"keys": "label", "applied_labels": 2})"};

  struct Options {
    Keys keys;
    Each<double> applied_labels;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, applied_labels, allow_missing_keys)
  };

  explicit LabelFilter(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class LabelToMask final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LabelToMask";
  static constexpr Schema kSchema{
      .summary = R"(Give a bool mask of some classes. Of a label with several channels, give those
        channels.)",
      .arguments = R"(
        select_labels: the classes, or the channels.
        merge_channels: whether several channels become one bool mask of where any is not zero.)",
      .call = "img select_labels merge_channels",
      .example = R"({"keys": "label", "select_labels": 2})"};

  struct Options {
    Keys keys;
    Each<double> select_labels;
    bool merge_channels = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, select_labels, merge_channels, allow_missing_keys)
  };

  explicit LabelToMask(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
