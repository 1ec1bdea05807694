#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class ScaleIntensityFixedMean final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ScaleIntensityFixedMean";
  static constexpr Schema kSchema{
      .summary = "Multiply the distances from the mean by 1 + `factor`.",
      .arguments = R"(
        factor: 0 changes nothing.
        preserve_range: whether the result is clipped to the input's lowest and highest value.
        fixed_mean: if False, the distances are those from zero.
        channel_wise: whether each channel has its own statistics.)",
      .call = "img factor",
      .example = R"({"factor": 0.5})"};

  struct Options {
    Keys keys;
    double factor = 0;
    bool preserve_range = false;
    bool fixed_mean = true;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, factor, preserve_range, fixed_mean, channel_wise, dtype,
                     allow_missing_keys)
  };

  explicit ScaleIntensityFixedMean(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RandScaleIntensityFixedMean final : public RandomOperand {
 public:
  static constexpr std::string_view kName = "RandScaleIntensityFixedMean";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `ScaleIntensityFixedMean` with a drawn factor.",
      .arguments = R"(
        factors: the two ends between which it is drawn, or one number x for -x..x.
        channel_wise: whether each channel has its own factor and its own statistics.)",
      .shares = {ScaleIntensityFixedMean::kSchema.arguments},
      .traits = Schema::kGated,
      .array_order = "prob factors",
      .example = R"({"factors": 0.5})"};

  struct Options {
    Keys keys;
    Each<double> factors = 0.0;
    bool fixed_mean = true;
    bool preserve_range = false;
    double prob = 0.1;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    bool channel_wise = false;
    VOXAUG_ARGUMENTS(1, keys, factors, fixed_mean, preserve_range, prob, dtype, allow_missing_keys,
                     channel_wise)
  };

  explicit RandScaleIntensityFixedMean(Options options)
      : RandomOperand(kName, options, "factors", options.factors), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

namespace detail {

struct Scaling {
  bool about_mean = true;
  bool preserves_range = false;
  bool channel_wise = false;
};

/// Multiplies by `gains` as `scaling` says. The result is float32, unless the plan is float64.
void scale_by(Plan& plan, std::span<const Term> gains, const Scaling& scaling, Run& run);

}  // namespace detail

}  // namespace voxaug
