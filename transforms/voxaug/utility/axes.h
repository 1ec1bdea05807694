/// @file
/// Steps that split, remove or move an axis.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class SplitDim final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SplitDim";
  static constexpr Schema kSchema{
      .summary = "Cut an array into its slices along `dim`. The array form gives a list of them.",
      .arguments = R"(
        output_postfixes (dictionary): slice i goes under "key_postfix". None numbers them.
        dim: the axis, from 0 for the channels. None means 0 for a key, and -1 for the array form.
        keepdim: whether the slices keep that axis.
        update_meta: whether the affine moves to each slice.
        list_output (dictionary): whether each slice goes into a sample of its own instead.)"};

  struct Options {
    Keys keys;
    std::optional<std::vector<std::string>> output_postfixes;
    std::optional<int> dim;
    bool keepdim = true;
    bool update_meta = true;
    bool list_output = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, output_postfixes, dim, keepdim, update_meta, list_output,
                     allow_missing_keys)
  };

  explicit SplitDim(Options options);

 private:
  void apply_to_all(Samples& samples, Run& run) const override;
  std::vector<Item> split(const Image& image, Run& run) const;
  void add_slices(Sample& sample, Run& run) const;
  Samples one_sample_a_slice(Sample& sample, Run& run) const;

  Options options_;
};

class SqueezeDim final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SqueezeDim";
  static constexpr Schema kSchema{.summary = "Remove an axis of length 1.",
                                  .arguments = R"(
        dim: the axis, from 0 for the channels. None removes all such, and leaves the affine alone.
        update_meta: whether the affine loses the row and the column of a spatial axis.)",
                                  .example = R"({"keys": "label"})"};

  struct Options {
    Keys keys;
    std::optional<int> dim = 0;
    bool update_meta = true;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, dim, update_meta, allow_missing_keys)
  };

  explicit SqueezeDim(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class EnsureChannelFirst final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "EnsureChannelFirst";
  static constexpr Schema kSchema{
      .summary = "Move the channels to the first axis, or add that axis if there are none.",
      .arguments = R"(
        strict_check: whether not knowing where the channels are is an error, or a warning.
        channel_dim: their axis, or "no_channel". None means where `LoadImage` found them.)",
      .example = R"({"channel_dim": -1})"};

  struct Options {
    Keys keys;
    bool strict_check = true;
    bool allow_missing_keys = false;
    std::optional<ChannelDim> channel_dim;
    VOXAUG_ARGUMENTS(1, keys, strict_check, allow_missing_keys, channel_dim)
  };

  explicit EnsureChannelFirst(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
