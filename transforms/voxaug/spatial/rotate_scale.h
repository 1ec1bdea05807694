#pragma once

#include "voxaug/spatial/affine_ranges.h"
#include "voxaug/spatial/resampler.h"

namespace voxaug {

class RandRotateScale final : public Resampler {
 public:
  static constexpr std::string_view kName = "RandRotateScale";
  static constexpr Schema kSchema{
      .summary = R"(Cut out the middle of an image as nnU-Net does: rotated with one probability and
        scaled with another, in one resampling. If neither happens, it is a plain crop. The angles
        turn about the fixed axes x, y and z, in that order.)",
      .arguments = R"(
        rotate_prob, scale_prob: the probability of the rotation, or of the scaling.
        axis_prob: the probability with which each angle takes part in a rotation.
        isotropic_scale: whether one draw serves every axis of `scale_range`.
        pad_value: the intensity beyond the edge of the image, for all keys or for each.)",
      .shares = {detail::kRangeArguments, detail::kWarpArguments},
      .traits = Schema::kRandom | Schema::kInvertible,
      .example = R"({"rotate_range": 0.3, "rotate_prob": 1, "spatial_size": 4})"};

  struct Options {
    Keys keys;
    Sizes spatial_size = std::nullopt;
    Ranges rotate_range = std::nullopt;
    double rotate_prob = 0.2;
    double axis_prob = 1;
    Ranges scale_range = std::nullopt;
    double scale_prob = 0.2;
    bool isotropic_scale = false;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<double> pad_value = 0.0;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, spatial_size, rotate_range, rotate_prob, axis_prob, scale_range,
                     scale_prob, isotropic_scale, mode, pad_value, allow_missing_keys, lazy)
  };

  explicit RandRotateScale(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  std::optional<detail::AffineParameters> draw() const;

  Options options_;
  detail::AffineRanges ranges_;
};

}  // namespace voxaug
