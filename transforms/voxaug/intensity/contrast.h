#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class AdjustContrast final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "AdjustContrast";
  static constexpr Schema kSchema{
      .summary = "Scale the values to 0..1, raise them to the power `gamma`, and scale them back.",
      .arguments = R"(
        gamma: the exponent, not negative. Above 1 darkens the image.
        invert_image: whether the values are negated before and after.
        retain_stats: whether the mean and the standard deviation are restored afterwards.)",
      .call = "img gamma",
      .example = R"({"gamma": 1.5})"};

  struct Options {
    Keys keys;
    double gamma = 1;
    bool invert_image = false;
    bool retain_stats = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, gamma, invert_image, retain_stats, allow_missing_keys)
  };

  explicit AdjustContrast(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RandAdjustContrast final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandAdjustContrast";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `AdjustContrast` with a drawn gamma.",
      .arguments = R"(
        gamma: the two ends between which it is drawn, or one number x for 0.5..x.
        channel_wise: whether each channel has its own gamma, and its own scale.
        balanced: whether gamma is below 1 half of the time, and above it the other half.)",
      .shares = {AdjustContrast::kSchema.arguments},
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    double prob = 0.1;
    Each<double> gamma = {0.5, 4.5};
    bool invert_image = false;
    bool retain_stats = false;
    bool allow_missing_keys = false;
    bool channel_wise = false;
    bool balanced = false;
    VOXAUG_ARGUMENTS(1, keys, prob, gamma, invert_image, retain_stats, allow_missing_keys,
                     channel_wise, balanced)
  };

  explicit RandAdjustContrast(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;

  Options options_;
  Interval gammas_;
};

class RandScaleContrast final : public RandomOperand {
 public:
  static constexpr std::string_view kName = "RandScaleContrast";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, multiply the distances from the mean by 1 + f.",
      .arguments = R"(
        factors: the two ends between which f is drawn, or one number x for -x..x.
        channel_wise: whether each channel has its own f and its own statistics.
        preserve_range: whether the result is clipped to the input's lowest and highest value.
        channel_prob: if given, each channel changes with this probability, as if `channel_wise`.
        balanced: whether f is below 0 half of the time, and above it the other half.)",
      .traits = Schema::kGated,
      .example = R"({"factors": [0.5, 2]})"};

  struct Options {
    Keys keys;
    Each<double> factors;
    double prob = 0.1;
    bool channel_wise = false;
    bool preserve_range = true;
    bool allow_missing_keys = false;
    std::optional<double> channel_prob;
    bool balanced = false;
    VOXAUG_ARGUMENTS(2, keys, factors, prob, channel_wise, preserve_range, allow_missing_keys,
                     channel_prob, balanced)
  };

  explicit RandScaleContrast(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
  void scale(Plan& plan, std::span<const Term> gains, Run& run) const;

  bool preserves_range_;
  std::optional<double> channel_prob_;
};

}  // namespace voxaug
