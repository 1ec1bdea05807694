#pragma once

#include "voxaug/intensity/scale_intensity_range.h"

namespace voxaug {

class ScaleIntensityRangePercentiles final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ScaleIntensityRangePercentiles";
  static constexpr Schema kSchema{
      .summary = "Apply `ScaleIntensityRange` to the window between two of an image's percentiles.",
      .arguments = R"(
        lower, upper: the percentile at which the window starts or ends, from 0 to 100.
        relative: whether the window maps onto the same percentiles of `b_min`..`b_max`.
        channel_wise: whether each channel has its own window.)",
      .shares = {ScaleIntensityRange::kSchema.arguments},
      .example = R"({"lower": 10, "upper": 90, "b_min": 0, "b_max": 1})"};

  struct Options {
    Keys keys;
    double lower = 0;
    double upper = 100;
    std::optional<double> b_min;
    std::optional<double> b_max;
    bool clip = false;
    bool relative = false;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(5, keys, lower, upper, b_min, b_max, clip, relative, channel_wise, dtype,
                     allow_missing_keys)
  };

  explicit ScaleIntensityRangePercentiles(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
