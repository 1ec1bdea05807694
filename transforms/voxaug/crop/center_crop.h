#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/padding.h"

namespace voxaug {

class CenterSpatialCrop final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "CenterSpatialCrop";
  static constexpr Schema kSchema{.summary = "Crop to the middle of the image.",
                                  .arguments = R"(
        roi_size: in voxels, for all axes or each. Zero or less, or too much, keeps an axis.)",
                                  .traits = Schema::kInvertible,
                                  .example = R"({"roi_size": 3})"};

  struct Options {
    Keys keys;
    Sizes roi_size;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, roi_size, allow_missing_keys, lazy)
  };

  explicit CenterSpatialCrop(const Options& options)
      : KeyedTransform(kName, options), size_(options.roi_size) {
    make_crop();
  }

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Sizes size_;
};

class ResizeWithPadOrCrop final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ResizeWithPadOrCrop";
  static constexpr Schema kSchema{
      .summary = "Crop the middle of the axes that exceed `spatial_size`, and pad the others.",
      .arguments = R"(
        spatial_size: of the result, in voxels. Zero or less keeps an axis.)",
      .shares = {detail::kPadArguments},
      .traits = Schema::kInvertible,
      .array_order = "spatial_size method",
      .call = "img mode lazy value constant_values end_values stat_length",
      .example = R"({"spatial_size": 6})"};

  struct Options {
    Keys keys;
    Sizes spatial_size;
    Each<PadMode> mode = PadMode::kConstant;
    bool allow_missing_keys = false;
    PadMethod method = PadMethod::kSymmetric;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, spatial_size, mode, allow_missing_keys, method, lazy, value,
                     constant_values, end_values, stat_length)
  };

  explicit ResizeWithPadOrCrop(const Options& options);

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Sizes size_;
  PadMethod method_;
  detail::Padder padder_;
};

}  // namespace voxaug
