#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Moves the channels to the first axis, or adds that axis if there are none.
class EnsureChannelFirst final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "EnsureChannelFirst";

  struct Options {
    Keys keys;
    /// Whether not knowing where the channels are is an error instead of a warning.
    bool strict_check = true;
    bool allow_missing_keys = false;
    /// Where the channels are now. None means where `LoadImage` found them.
    std::optional<ChannelDim> channel_dim;
    VOXAUG_ARGUMENTS(1, keys, strict_check, allow_missing_keys, channel_dim)
  };

  explicit EnsureChannelFirst(const Options& options)
      : KeyedTransform(kName, options),
        strict_(options.strict_check),
        channel_dim_(options.channel_dim) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  bool strict_;
  std::optional<ChannelDim> channel_dim_;
};

}  // namespace voxaug
