#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class GibbsNoise final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "GibbsNoise";
  static constexpr Schema kSchema{
      .summary = R"(Drop the high frequencies, which makes edges ring as they do in a scan of low
        resolution. The work is done in float32.)",
      .arguments = R"(
        alpha: from 0 to 1. The frequencies that stay lie within (1 - alpha) / sqrt(2) of the
          longest axis from the middle of k-space. None means 0.5 for keys, and 0.1 otherwise.)",
      .example = R"({"alpha": 0.5})"};

  struct Options {
    Keys keys;
    std::optional<double> alpha;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, alpha, allow_missing_keys)
  };

  explicit GibbsNoise(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  double alpha_;
};

class RandGibbsNoise final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandGibbsNoise";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `GibbsNoise` with a drawn alpha.",
      .arguments = R"(
        alpha: the two ends between which it is drawn, from 0 to 1, or one number x for 0..x.)",
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    double prob = 0.1;
    Each<double> alpha = {0.0, 1.0};
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, prob, alpha, allow_missing_keys)
  };

  explicit RandGibbsNoise(const Options& options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;

  Interval alphas_;
};

}  // namespace voxaug
