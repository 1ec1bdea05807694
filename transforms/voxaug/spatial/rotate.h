#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/spatial/resampler.h"

namespace voxaug {

class Rotate : public Resampler {
 public:
  static constexpr std::string_view kName = "Rotate";
  static constexpr Schema kSchema{.summary = "Rotate about the centre of the image.",
                                  .arguments = R"(
        angle: in radians: one in 2D, and in 3D one for all axes or one for each.
        keep_size: if False, the result grows to hold the whole image.)",
                                  .shares = {detail::kWarpArguments},
                                  .traits = Schema::kInvertible,
                                  .call = "img mode padding_mode align_corners dtype lazy",
                                  .example = R"({"angle": [0.3, 0.2, 0.1]})"};

  struct Options {
    Keys keys;
    Each<double> angle;
    bool keep_size = true;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::string rotate_order = "XYZ";
    bool millimetres = false;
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

class RandRotate final : public Rotate {
 public:
  static constexpr std::string_view kName = "RandRotate";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, `Rotate` by drawn angles. 2D uses `range_x` alone.",
      .arguments = R"(
        range_x, range_y, range_z: about that axis, in radians: two ends, or x for -x..x.)",
      .shares = {Rotate::kSchema.arguments, detail::kWarpArguments},
      .traits = Schema::kGated | Schema::kInvertible,
      .call = "img mode padding_mode align_corners dtype randomize lazy",
      .example = R"({"range_x": 0.3})"};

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
};

}  // namespace voxaug
