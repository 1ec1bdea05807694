#pragma once

#include "voxaug/crop/crop.h"

namespace voxaug {

class CenterSpatialCrop final : public detail::Crop {
 public:
  static constexpr std::string_view kName = "CenterSpatialCrop";
  static constexpr Schema kSchema{.summary = "Crop to the middle. A shorter axis stays whole.",
                                  .arguments = R"(
        roi_size: in voxels, for all axes or for each. Zero or less keeps an axis.)",
                                  .traits = Schema::kInvertible,
                                  .example = R"({"roi_size": 3})"};

  struct Options {
    Keys keys;
    Sizes roi_size;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, roi_size, allow_missing_keys, lazy)
  };

  explicit CenterSpatialCrop(const Options& options) : Crop(kName, options), options_(options) {}

 private:
  void apply(Sample& sample, Run& run) const override {
    crop(sample, run, [&](const Dims& shape) {
      return detail::middle_of(shape, resolve_sizes("roi_size", options_.roi_size, shape));
    });
  }

  Options options_;
};

class CenterScaleCrop final : public detail::Crop {
 public:
  static constexpr std::string_view kName = "CenterScaleCrop";
  static constexpr Schema kSchema{
      .summary = "`CenterSpatialCrop` to a share of each axis, rounded up.",
      .arguments = R"(
        roi_scale: for all axes or for each. Zero or less keeps an axis.)",
      .traits = Schema::kInvertible,
      .example = R"({"roi_scale": 0.6})"};

  struct Options {
    Keys keys;
    Each<double> roi_scale;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, roi_scale, allow_missing_keys, lazy)
  };

  explicit CenterScaleCrop(const Options& options)
      : Crop(kName, options), scales_(options.roi_scale) {}

 private:
  void apply(Sample& sample, Run& run) const override {
    crop(sample, run, [&](const Dims& shape) {
      return detail::middle_of(shape, detail::scaled_sizes("roi_scale", scales_, shape));
    });
  }

  Each<double> scales_;
};

class ResizeWithPadOrCrop final : public detail::Crop {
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

  explicit ResizeWithPadOrCrop(const Options& options) : Crop(kName, options), options_(options) {}

 private:
  void apply(Sample& sample, Run& run) const override {
    crop(sample, run, [&](const Dims& shape) {
      const Dims size = resolve_sizes("spatial_size", options_.spatial_size, shape);
      return detail::fitted_to(shape, size, options_.method);
    });
  }

  Options options_;
};

}  // namespace voxaug
