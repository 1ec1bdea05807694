#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class ScaleIntensity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ScaleIntensity";
  static constexpr Schema kSchema{
      .summary = R"(Map the range of the values onto `minv`..`maxv`. As in MONAI, a constant image
        is multiplied by `minv`.)",
      .arguments = R"(
        minv, maxv: the lowest or highest result. If just one is None, the values map onto 0..1.
        factor: if both are None, the values are multiplied by 1 + `factor` instead.
        channel_wise: whether each channel has its own range.)"};

  struct Options {
    Keys keys;
    std::optional<double> minv = 0.0;
    std::optional<double> maxv = 1.0;
    std::optional<double> factor;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, minv, maxv, factor, channel_wise, dtype, allow_missing_keys)
  };

  explicit ScaleIntensity(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  void stretch(Plan& plan, Run& run) const;

  Options options_;
};

class RandScaleIntensity final : public RandomOperand {
 public:
  static constexpr std::string_view kName = "RandScaleIntensity";
  static constexpr Schema kSchema{.summary = "With probability `prob`, multiply by 1 + f.",
                                  .arguments = R"(
        factors: the two ends between which f is drawn, or one number x for -x..x.
        channel_wise: whether each channel has its own f.
        dtype: of the result. None keeps the input's. The dictionary form casts only if it fires.)",
                                  .traits = Schema::kGated,
                                  .example = R"({"factors": 0.5})"};

  struct Options {
    Keys keys;
    Each<double> factors;
    double prob = 0.1;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, factors, prob, channel_wise, dtype, allow_missing_keys)
  };

  explicit RandScaleIntensity(const Options& options)
      : RandomOperand(kName, options, "factors", options.factors), dtype_(options.dtype) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  std::optional<DType> dtype_;
};

}  // namespace voxaug
