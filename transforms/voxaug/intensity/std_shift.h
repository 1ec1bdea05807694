#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class StdShiftIntensity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "StdShiftIntensity";
  static constexpr Schema kSchema{.summary = "Add a multiple of the image's standard deviation.",
                                  .arguments = R"(
        factor: the multiple.
        nonzero: whether zeros neither count nor change.
        channel_wise: whether each channel has its own deviation.)",
                                  .example = R"({"factor": 0.5})"};

  struct Options {
    Keys keys;
    double factor = 0;
    bool nonzero = false;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, factor, nonzero, channel_wise, dtype, allow_missing_keys)
  };

  explicit StdShiftIntensity(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RandStdShiftIntensity final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandStdShiftIntensity";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `StdShiftIntensity` with a drawn factor.",
      .arguments = R"(
        factors: the two ends between which it is drawn, or one number x for -x..x.)",
      .shares = {StdShiftIntensity::kSchema.arguments},
      .traits = Schema::kGated,
      .example = R"({"factors": 0.5})"};

  struct Options {
    Keys keys;
    Each<double> factors;
    double prob = 0.1;
    bool nonzero = false;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, factors, prob, nonzero, channel_wise, dtype, allow_missing_keys)
  };

  explicit RandStdShiftIntensity(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  Change draw(Random& random, const Dims& shape, Run& run) const override;

  Options options_;
  Interval factors_;
};

}  // namespace voxaug
