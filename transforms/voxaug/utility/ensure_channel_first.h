#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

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
