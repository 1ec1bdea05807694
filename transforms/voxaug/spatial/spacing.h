#pragma once

#include "voxaug/spatial/resampler.h"

namespace voxaug {

class Spacing final : public GridResampler {
 public:
  static constexpr std::string_view kName = "Spacing";
  static constexpr Schema kSchema{
      .summary = R"(Resample to the voxel size `pixdim`, keeping the first voxel's centre. An axis
        of n voxels gets round((n - 1) * old spacing / new spacing + 1).)",
      .arguments = R"(
        pixdim: in mm. The last value serves any further axes. Zero or less keeps an axis's spacing.
        diagonal: whether the new grid runs along the world's axes, instead of the image's.
        scale_extent: whether the size follows from the outer voxels' faces instead of their
          centres, so that an axis gets round(n * old spacing / new spacing) voxels.
        recompute_affine: whether the affine is replaced by the bare map from new voxels to old.
        min_pixdim, max_pixdim: in mm. An axis whose spacing lies between the two keeps it.
        ensure_same_shape (dictionary): whether keys on the first key's grid get its new shape.
        output_spatial_shape (c++): in voxels, in the place of the size that the spacing gives.)",
      .shares = {detail::kWarpArguments},
      .traits = Schema::kInvertible,
      .call =
          "data_array mode padding_mode align_corners dtype scale_extent output_spatial_shape lazy",
      .example = R"({"pixdim": 1.3})"};

  using Bounds = Each<std::optional<double>>;

  struct Options {
    Keys keys;
    Each<double> pixdim;
    bool diagonal = false;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat64;
    Each<bool> scale_extent = false;
    bool recompute_affine = false;
    Bounds min_pixdim = std::nullopt;
    Bounds max_pixdim = std::nullopt;
    bool ensure_same_shape = true;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<std::vector<std::int64_t>> output_spatial_shape;
    VOXAUG_ARGUMENTS(2, keys, pixdim, diagonal, mode, padding_mode, align_corners, dtype,
                     scale_extent, recompute_affine, min_pixdim, max_pixdim, ensure_same_shape,
                     allow_missing_keys, lazy, output_spatial_shape)
  };

  explicit Spacing(Options options);

  bool records_as(std::string_view name) const override { return name == kRecordName; }

 private:
  static constexpr std::string_view kRecordName = "SpatialResample";

  void apply(Sample& sample, Run& run) const override;
  double target_spacing(int axis, double present) const;
  Grid target_grid(const Grid& source, bool scale_extent) const;

  Options options_;
};

class SpatialResample final : public GridResampler {
 public:
  static constexpr std::string_view kName = "SpatialResample";
  static constexpr Schema kSchema{
      .summary = R"(Resample on the grid that another affine describes, with as many voxels as
        cover the image.)",
      .arguments = R"(
        dst_keys (key): the new affine, for all keys or for each. None under that key means the
          image's own.
        spatial_size (c++): in voxels, in the place of the size that covers the image. Zero or
          less keeps an axis.)",
      .shares = {detail::kWarpArguments},
      .traits = Schema::kInvertible};

  struct Options {
    Keys keys;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat64;
    Keys dst_keys = "dst_affine";
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<Sizes> spatial_size;
    VOXAUG_ARGUMENTS(1, keys, mode, padding_mode, align_corners, dtype, dst_keys,
                     allow_missing_keys, lazy, spatial_size)
  };

  explicit SpatialResample(const Options& options);

  std::vector<std::string> inputs() const override {
    return keys_and({affine_keys_.begin(), affine_keys_.end()});
  }

 private:
  void apply(Sample& sample, Run& run) const override;

  Keys affine_keys_;
  std::optional<Sizes> size_;
};

class ResampleToMatch final : public GridResampler {
 public:
  static constexpr std::string_view kName = "ResampleToMatch";
  static constexpr Schema kSchema{
      .summary = R"(Resample on the grid of another image, and take its metadata but for the file's
        name.)",
      .arguments = R"(
        key_dst (key): the image whose grid the others are resampled on.)",
      .shares = {detail::kWarpArguments},
      .traits = Schema::kInvertible,
      .example = R"({"key_dst": "mask"})"};

  struct Options {
    Keys keys;
    std::string key_dst = "destination";
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat64;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, key_dst, mode, padding_mode, align_corners, dtype, allow_missing_keys,
                     lazy)
  };

  explicit ResampleToMatch(const Options& options)
      : GridResampler(kName, options), target_key_(options.key_dst) {
    needs_geometry();
  }

  std::vector<std::string> inputs() const override { return keys_and({target_key_}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  std::string target_key_;
};

}  // namespace voxaug
