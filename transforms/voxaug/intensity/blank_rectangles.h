#pragma once

#include "voxaug/intensity/by_channel.h"

namespace voxaug {

class RandBlankRectangles final : public RandomByChannel {
 public:
  static constexpr std::string_view kName = "RandBlankRectangles";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, fill random boxes with their own mean, one after
        another, in float32.)",
      .arguments = R"(
        min_size, max_size: each side of a box is drawn from one up to the other, in voxels, for
          all axes or for each. Zero or less means the whole axis.
        min_count, max_count: the number of boxes is drawn from one up to the other, up to 100.)",
      .shares = {detail::kChannelArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .example = R"({"min_size": 2, "max_size": 3})"};

  struct Options {
    Keys keys;
    Sizes min_size;
    Sizes max_size;
    int min_count = 1;
    int max_count = 4;
    double channel_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, min_size, max_size, min_count, max_count, channel_prob, prob,
                     allow_missing_keys)
  };

  explicit RandBlankRectangles(Options options);

 private:
  Change draw_channel(Random& random, const Dims& shape, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
