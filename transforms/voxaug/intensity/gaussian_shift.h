#pragma once

#include "voxaug/intensity/by_channel.h"

namespace voxaug {

class RandGaussianShift final : public RandomByChannel {
 public:
  static constexpr std::string_view kName = "RandGaussianShift";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, add an offset from a normal distribution to a whole
        channel, in float32.)",
      .arguments = R"(
        mean, std: of that distribution, in intensity units.)",
      .shares = {detail::kChannelArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape};

  struct Options {
    Keys keys;
    double mean = 0;
    double std = 0.5;
    double channel_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, mean, std, channel_prob, prob, allow_missing_keys)
  };

  explicit RandGaussianShift(const Options& options);

 private:
  Change draw_channel(Random& random, const Dims& shape, Run& run) const override;

  double mean_;
  double std_;
};

}  // namespace voxaug
