#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandHistogramShift final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandHistogramShift";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, pass the values through a random, rising, piecewise
        linear curve. The lowest and the highest value are kept, and so is the type.)",
      .arguments = R"(
        num_control_points: how many the curve has, at least 3, or two ends to draw that between.)",
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    Each<int> num_control_points = 10;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, num_control_points, prob, allow_missing_keys)
  };

  explicit RandHistogramShift(const Options& options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;

  int fewest_points_ = 0;
  int most_points_ = 0;
};

}  // namespace voxaug
