/// @file
/// The deterministic versions of the transforms in box_moves.h.

#pragma once

#include "voxaug/spatial/box_moves.h"

namespace voxaug {

class FlipBox final : public WithBoxes<Flip> {
 public:
  static constexpr std::string_view kName = "FlipBox";
  static constexpr Schema kSchema{
      .summary = "`Flipd` for images and their boxes.",
      .shares = {detail::kBoxArguments, Flip::kSchema.arguments},
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "image_keys": "image"})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys box_ref_image_keys;
    Axes spatial_axis;
    bool allow_missing_keys = false;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(3, image_keys, box_keys, box_ref_image_keys, spatial_axis, allow_missing_keys)
  };

  explicit FlipBox(const Options& options) : WithBoxes(kName, options, options.spatial_axis) {}

 private:
  void apply(Sample& sample, Run& run) const override {
    move_all(sample, true, [&](Image& image, int) { flip(image, axes()); }, run);
  }
};

class RotateBox90 final : public WithBoxes<Rotate90> {
 public:
  static constexpr std::string_view kName = "RotateBox90";
  static constexpr Schema kSchema{
      .summary = "`Rotate90d` for images and their boxes.",
      .shares = {detail::kBoxArguments, Rotate90::kSchema.arguments},
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "image_keys": "image"})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys box_ref_image_keys;
    int k = 1;
    std::vector<int> spatial_axes = {0, 1};
    bool allow_missing_keys = false;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(3, image_keys, box_keys, box_ref_image_keys, k, spatial_axes,
                     allow_missing_keys)
  };

  explicit RotateBox90(const Options& options) : WithBoxes(kName, options, options.k) {}

 private:
  void apply(Sample& sample, Run& run) const override {
    move_all(sample, true, [&](Image& image, int) { rotate(image, quarters(), run); }, run);
  }
};

class ZoomBox final : public WithBoxes<Zoom> {
 public:
  static constexpr std::string_view kName = "ZoomBox";
  static constexpr Schema kSchema{
      .summary = "`Zoomd` for images and their boxes. Factors are rounded to whole voxels.",
      .shares = {detail::kBoxArguments, detail::kZoomArguments, detail::kResizeArguments,
                 detail::kPadArguments},
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "image_keys": "image",
 "zoom": [1.4, 1.4, 1.4]})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys box_ref_image_keys;
    Each<double> zoom;
    Each<Interpolation> mode = Interpolation::kArea;
    Each<PadMode> padding_mode = PadMode::kEdge;
    Each<std::optional<bool>> align_corners = std::nullopt;
    bool keep_size = true;
    bool allow_missing_keys = false;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(4, image_keys, box_keys, box_ref_image_keys, zoom, mode, padding_mode,
                     align_corners, keep_size, allow_missing_keys, dtype, value, constant_values,
                     end_values, stat_length)
  };

  explicit ZoomBox(const Options& options) : WithBoxes(kName, options), given_(options.zoom) {
    check_factors("zoom", given_);
  }

 private:
  void apply(Sample& sample, Run& run) const override {
    const Each<double> factors = boxes().rounded(given_, sample);
    move_all(sample, true, [&](Image& image, int k) { zoom(image, factors, k, run); }, run);
  }

  Each<double> given_;
};

}  // namespace voxaug
