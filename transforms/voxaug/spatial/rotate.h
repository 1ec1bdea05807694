#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/spatial/resampler.h"

namespace voxaug {

/// Turns an image about its centre.
class Rotate : public Resampler {
 public:
  static constexpr std::string_view kName = "Rotate";

  struct Options {
    Keys keys;
    /// In radians: one in 2D, and one for all axes or three in 3D.
    Each<double> angle;
    /// If not, the result grows to hold the whole image.
    bool keep_size = true;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    /// The precision in which ties between voxels fall.
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::string rotate_order = "XYZ";
    /// Whether the turn is rigid in millimetres instead of voxels.
    bool millimetres = false;
    /// Whether a patch is filled from the volume around it instead of by `padding_mode`.
    bool surroundings = false;
    VOXAUG_ARGUMENTS(2, keys, angle, keep_size, mode, padding_mode, align_corners, dtype,
                     allow_missing_keys, lazy, rotate_order, millimetres, surroundings)
  };

  explicit Rotate(const Options& options);

 protected:
  template <class AnyOptions>
  Rotate(std::string_view name, const AnyOptions& options)
      : Resampler(name, options),
        keeps_size_(options.keep_size),
        in_millimetres_(options.millimetres) {
    if (in_millimetres_) needs_geometry();
  }

  void apply(Sample& sample, Run& run) const override;
  void rotate(Image& image, const std::vector<double>& angles, int k, Run& run) const;

 private:
  Each<double> angles_;
  std::string order_ = "XYZ";
  bool keeps_size_;
  bool in_millimetres_;
};

/// With probability `prob`, turns an image by angles drawn from ranges. 2D uses `range_x` alone.
class RandRotate final : public Rotate {
 public:
  static constexpr std::string_view kName = "RandRotate";

  struct Options {
    Keys keys;
    Each<double> range_x = 0.0;
    Each<double> range_y = 0.0;
    Each<double> range_z = 0.0;
    double prob = 0.1;
    bool keep_size = true;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    bool millimetres = false;
    bool surroundings = false;
    VOXAUG_ARGUMENTS(1, keys, range_x, range_y, range_z, prob, keep_size, mode, padding_mode,
                     align_corners, dtype, allow_missing_keys, lazy, millimetres, surroundings)
  };

  explicit RandRotate(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  std::array<Interval, 3> ranges_;
  double probability_;
};

}  // namespace voxaug
