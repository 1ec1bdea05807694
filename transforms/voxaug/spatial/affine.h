#pragma once

#include "voxaug/spatial/affine_ranges.h"
#include "voxaug/spatial/resampler.h"

namespace voxaug {

class AffineTransform final : public Resampler {
 public:
  static constexpr std::string_view kName = "Affine";
  static constexpr Schema kSchema{
      .summary = R"(Resample by an affine map from the result to the source, about the centres of
        both. The map is rotation times shear times translation times scale, so a positive
        translation moves the content towards the start of an axis, and a scale above one shrinks
        it.)",
      .arguments = R"(
        rotate_params: in radians: one angle in 2D, and up to three in 3D.
        shear_params: a shear factor for each entry off the diagonal, row by row.
        translate_params: in voxels (in mm with `millimetres`), for each axis in turn.
        scale_params: a factor for each axis in turn.
        affine: a 3x3 or 4x4 matrix that takes the place of those four.
        normalized (array): whether the map leads to coordinates from -1 to 1, instead of voxels.
        map_key (key, c++): where to leave the map from new voxels to old.
        image_only (python, array) = false: if False, the map from new voxels to old comes too.)",
      .shares = {detail::kWarpArguments},
      .traits = Schema::kInvertible,
      .array_order =
          "rotate_params shear_params translate_params scale_params affine spatial_size mode "
          "padding_mode normalized device dtype align_corners image_only",
      .call = "img spatial_size mode padding_mode lazy",
      .example = R"({"rotate_params": 0.3, "scale_params": 1.1})"};

  using Parameters = std::optional<Each<double>>;

  struct Options {
    Keys keys;
    Parameters rotate_params;
    Parameters shear_params;
    Parameters translate_params;
    Parameters scale_params;
    std::optional<Affine> affine;
    Sizes spatial_size = std::nullopt;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kReflection;
    std::optional<Device> device;
    std::optional<DType> dtype = DType::kFloat32;
    bool align_corners = false;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::string rotate_order = "XYZ";
    bool millimetres = false;
    bool surroundings = false;
    bool normalized = false;
    std::optional<std::string> map_key;
    VOXAUG_ARGUMENTS(1, keys, rotate_params, shear_params, translate_params, scale_params, affine,
                     spatial_size, mode, padding_mode, device, dtype, align_corners,
                     allow_missing_keys, lazy, rotate_order, millimetres, surroundings, normalized,
                     map_key)
  };

  explicit AffineTransform(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  Affine with_corner_conventions(Affine centred, const Dims& source, const Dims& target,
                                 const Sampler& sampler) const;

  Options options_;
  detail::AffineParameters parameters_;
};

class RandAffine final : public Resampler {
 public:
  static constexpr std::string_view kName = "RandAffine";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `Affine` with parameters drawn from ranges.",
      .arguments = R"(
        cache_grid: accepted as in MONAI, but without effect, since there is no grid to cache.
        isotropic_scale: whether one draw serves every axis of `scale_range`.)",
      .shares = {detail::kRangeArguments, detail::kWarpArguments},
      .traits = Schema::kGated | Schema::kInvertible,
      .array_order = "prob rotate_range shear_range translate_range scale_range",
      .call = "img spatial_size mode padding_mode randomize grid lazy",
      .example = R"({"rotate_range": 0.3, "translate_range": 1})"};

  struct Options {
    Keys keys;
    Sizes spatial_size = std::nullopt;
    double prob = 0.1;
    Ranges rotate_range = std::nullopt;
    Ranges shear_range = std::nullopt;
    Ranges translate_range = std::nullopt;
    Ranges scale_range = std::nullopt;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kReflection;
    bool cache_grid = false;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::string rotate_order = "XYZ";
    bool isotropic_scale = false;
    bool millimetres = false;
    bool surroundings = false;
    VOXAUG_ARGUMENTS(1, keys, spatial_size, prob, rotate_range, shear_range, translate_range,
                     scale_range, mode, padding_mode, cache_grid, device, allow_missing_keys, lazy,
                     rotate_order, isotropic_scale, millimetres, surroundings)
  };

  explicit RandAffine(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  std::optional<detail::AffineParameters> draw() const;
  void discard_draws() const;

  Options options_;
  detail::AffineRanges ranges_;
};

}  // namespace voxaug
