/// @file
/// Steps on intensities that take a mask.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class MaskIntensity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "MaskIntensity";
  static constexpr Schema kSchema{
      .summary = "Zero the voxels where a mask is not above zero. The type is kept.",
      .arguments = R"(
        mask_key (key): the mask, with one channel or as many as the image.
        mask_data (python): a mask for every call, in the place of that.
        select_fn (python): takes the mask and says which voxels stay. Any but the default runs in
          Python.)",
      .array_order = "mask_data select_fn",
      .dictionary_order = "keys mask_data mask_key select_fn",
      .example = R"({"mask_key": "label"})"};

  struct Options {
    Keys keys;
    std::optional<std::string> mask_key;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, mask_key, allow_missing_keys)
  };

  explicit MaskIntensity(Options options);

  std::vector<std::string> inputs() const override { return keys_and({options_.mask_key}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class HistogramNormalize final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "HistogramNormalize";
  static constexpr Schema kSchema{
      .summary = R"(Spread the values evenly from `min` to `max`, by their cumulative histogram.
        As in scikit-image, integers get a bin for each value, and finding their range waits for a
        GPU.)",
      .arguments = R"(
        num_bins: of the histogram of a floating image.
        min, max: the ends of the result.
        mask_key (key): if given, only the voxels where this is not zero count. All voxels change.
        mask (python): a mask for every call, in the place of that.)",
      .array_order = "num_bins min max mask",
      .dictionary_order = "keys num_bins min max mask"};

  struct Options {
    Keys keys;
    int num_bins = 256;
    double min = 0;
    double max = 255;
    std::optional<std::string> mask_key;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, num_bins, min, max, mask_key, dtype, allow_missing_keys)
  };

  explicit HistogramNormalize(Options options);

  std::vector<std::string> inputs() const override { return keys_and({options_.mask_key}); }

 private:
  void apply(Sample& sample, Run& run) const override;
  void equalise(Plan& plan, Plan* mask, Run& run) const;

  Options options_;
};

}  // namespace voxaug
