#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class ClipIntensityPercentiles final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ClipIntensityPercentiles";
  static constexpr Schema kSchema{
      .summary = "Clip the values to two of the image's percentiles. The type is kept.",
      .arguments = R"(
        lower, upper: from 0 to 100. None leaves that side alone.
        sharpness_factor: if given, the corners are rounded by softplus, over about its inverse in
          intensity units.
        channel_wise: whether each channel has its own percentiles.
        return_clipping_values (array): whether the metadata gets those, as "clipping_values".
          That waits for a GPU.
        dtype: the type in which corners are rounded.)",
      .example = R"({"lower": 10, "upper": 90})"};

  struct Options {
    Keys keys;
    std::optional<double> lower;
    std::optional<double> upper;
    std::optional<double> sharpness_factor;
    bool channel_wise = false;
    bool return_clipping_values = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, lower, upper, sharpness_factor, channel_wise, return_clipping_values,
                     dtype, allow_missing_keys)
  };

  explicit ClipIntensityPercentiles(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
