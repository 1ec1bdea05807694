#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class IntensityRemap final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "IntensityRemap";
  static constexpr Schema kSchema{
      .summary = R"(Give the image's different values new ones along a random curve: a moving mean
        of draws among those values, plus a slope. The range and the type are kept. The draws
        depend on the voxels, so this runs on the host and waits for a GPU.)",
      .arguments = R"(
        kernel_size: how many draws each mean covers.
        slope: what the curve gains from its start to its end, in intensity units.)",
      .traits = Schema::kRandom,
      .call = "img"};

  struct Options {
    Keys keys;
    int kernel_size = 30;
    double slope = 0.7;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, kernel_size, slope, allow_missing_keys)
  };

  explicit IntensityRemap(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RandIntensityRemap final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandIntensityRemap";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `IntensityRemap` with a slope of either sign.",
      .arguments = R"(
        channel_wise: whether each channel has its own curve.)",
      .shares = {IntensityRemap::kSchema.arguments},
      .traits = Schema::kGated,
      .call = "img"};

  struct Options {
    Keys keys;
    double prob = 0.1;
    int kernel_size = 30;
    double slope = 0.7;
    bool channel_wise = true;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, prob, kernel_size, slope, channel_wise, allow_missing_keys)
  };

  explicit RandIntensityRemap(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
