#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandGhosting final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandGhosting";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, weaken every n-th plane of k-space along one axis.
        That lays faint copies over the image, an n-th of the axis apart, as pulse and breathing
        do. Integers become float32.)",
      .arguments = R"(
        num_ghosts: n, or the two ends between which it is drawn.
        axes: the spatial axes from which one is drawn. None means all that are longer than one
          voxel.
        intensity: the share that those planes lose, or the two ends between which it is drawn.
        restore: the share of k-space, around its middle, that stays as it is. None means the
          middle plane, so that the mean stays.)",
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    Each<int> num_ghosts = {4, 10};
    std::optional<Each<int>> axes;
    Each<double> intensity = {0.5, 1.0};
    std::optional<double> restore;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, num_ghosts, axes, intensity, restore, prob, allow_missing_keys)
  };

  explicit RandGhosting(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  bool draws_by_shape() const override { return true; }

  Options options_;
  Interval intensities_;
};

}  // namespace voxaug
