#pragma once

#include "voxaug/spatial/grid_resampler.h"

namespace voxaug {

/// Resamples to the voxel size `pixdim`, keeping the field of view and the first voxel's centre.
class Spacing final : public GridResampler {
 public:
  static constexpr std::string_view kName = "Spacing";

  using Bounds = Each<std::optional<double>>;

  struct Options {
    Keys keys;
    /// The last value serves any further axes. Zero or less keeps an axis's spacing.
    Each<double> pixdim;
    /// Whether the new grid runs along the world's axes instead of the image's.
    bool diagonal = false;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    Each<bool> align_corners = false;
    /// The precision in which ties between voxels fall. None means float64.
    Each<std::optional<DType>> dtype = DType::kFloat64;
    /// Whether the size follows from the voxels' outer faces instead of their centres.
    Each<bool> scale_extent = false;
    /// Replaces the affine by the bare map from new voxels to old.
    bool recompute_affine = false;
    /// An axis whose spacing lies between these keeps it.
    Bounds min_pixdim = std::nullopt;
    Bounds max_pixdim = std::nullopt;
    /// Whether later keys on the first key's grid get its new shape.
    bool ensure_same_shape = true;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    /// Replaces the size that the spacing gives.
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

}  // namespace voxaug
