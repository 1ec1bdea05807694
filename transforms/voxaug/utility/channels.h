/// @file
/// Steps that move, repeat, drop or add channels.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class AsChannelLast final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "AsChannelLast";
  static constexpr Schema kSchema{.summary = "Move the channels to the last axis.", .arguments = R"(
        channel_dim: where they are.)"};

  struct Options {
    Keys keys;
    int channel_dim = 0;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, channel_dim, allow_missing_keys)
  };

  explicit AsChannelLast(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RepeatChannel final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RepeatChannel";
  static constexpr Schema kSchema{.summary = "Give each channel several times in a row.",
                                  .arguments = R"(
        repeats: how many times.)",
                                  .example = R"({"repeats": 2})"};

  struct Options {
    Keys keys;
    int repeats = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, repeats, allow_missing_keys)
  };

  explicit RepeatChannel(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  int repeats_;
};

class RemoveRepeatedChannel final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RemoveRepeatedChannel";
  static constexpr Schema kSchema{
      .summary = "Keep the first of every few channels, which undoes `RepeatChannel`.",
      .arguments = R"(
        repeats: of how many.)",
      .example = R"({"repeats": 2})"};

  struct Options {
    Keys keys;
    int repeats = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, repeats, allow_missing_keys)
  };

  explicit RemoveRepeatedChannel(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  int repeats_;
};

class AddCoordinateChannels final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "AddCoordinateChannels";
  static constexpr Schema kSchema{
      .summary = R"(Add a channel for each of some axes, which runs from -0.5 to 0.5 along it.
        Integers become float32.)",
      .arguments = R"(
        spatial_dims: the axes, from 0 for the first spatial one.)",
      .example = R"({"spatial_dims": [0, 2]})"};

  struct Options {
    Keys keys;
    std::vector<int> spatial_dims;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, spatial_dims, allow_missing_keys)
  };

  explicit AddCoordinateChannels(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
