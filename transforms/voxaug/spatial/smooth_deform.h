#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/field_draws.h"

namespace voxaug {

class RandSmoothDeform final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandSmoothDeform";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, move each voxel by a smooth random field. As in
        MONAI, the image keeps its affine.)",
      .arguments = R"(
        spatial_size: of the field and of the result, in voxels. None means that of the drawn
          values.
        def_range: the two ends between which the moves are drawn, or x for -x..x, where 1 is half
          an axis.
        grid_dtype: changes nothing, since there is no grid.
        grid_mode, grid_padding_mode, grid_align_corners: how the image is read, as in `Affine`.)",
      .shares = {detail::kFieldArguments},
      .traits = Schema::kGated,
      .call = "img randomize device",
      .example = R"({"spatial_size": [7, 6, 5], "rand_size": [3, 2, 2], "def_range": 0.2})"};

  struct Options {
    Keys keys;
    std::optional<Dims> spatial_size;
    Dims rand_size;
    int pad = 0;
    Each<Interpolation> field_mode = Interpolation::kArea;
    std::optional<bool> align_corners;
    double prob = 0.1;
    Each<double> def_range = 1.0;
    DType grid_dtype = DType::kFloat32;
    Each<Interpolation> grid_mode = Interpolation::kNearest;
    Padding grid_padding_mode = Padding::kBorder;
    std::optional<bool> grid_align_corners = false;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, spatial_size, rand_size, pad, field_mode, align_corners, prob,
                     def_range, grid_dtype, grid_mode, grid_padding_mode, grid_align_corners,
                     device, allow_missing_keys)
  };

  explicit RandSmoothDeform(Options options);

  Inverse inverse_kind() const override { return Inverse::kMissing; }

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
  detail::FieldDraws field_;
};

}  // namespace voxaug
