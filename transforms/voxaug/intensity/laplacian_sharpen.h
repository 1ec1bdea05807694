#pragma once

#include "voxaug/intensity/by_channel.h"

namespace voxaug {

class RandLaplacianSharpen final : public RandomByChannel {
 public:
  static constexpr std::string_view kName = "RandLaplacianSharpen";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, subtract a multiple of the discrete Laplacian, in
        float32. The edge is repeated.)",
      .arguments = R"(
        strength: the two ends between which the multiple is drawn.)",
      .shares = {detail::kChannelArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape};

  struct Options {
    Keys keys;
    Each<double> strength = {0.1, 1.0};
    double channel_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, strength, channel_prob, prob, allow_missing_keys)
  };

  explicit RandLaplacianSharpen(const Options& options)
      : RandomByChannel(kName, options), strengths_(pair("strength", options.strength)) {}

 private:
  Change draw_channel(Random& random, const Dims& shape, Run& run) const override;

  Interval strengths_;
};

}  // namespace voxaug
