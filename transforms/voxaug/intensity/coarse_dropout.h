#pragma once

#include "voxaug/intensity/random_intensity.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

class RandCoarseDropout final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandCoarseDropout";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, fill random boxes with other values. The type is kept.",
      .arguments = R"(
        holes: the number of boxes. With `max_holes`, the fewest.
        spatial_size: of a box, in voxels. Zero or less means the whole axis.
        dropout_holes: if False, the boxes are kept and all else is filled.
        fill_value: an intensity, or two between which each voxel draws its own. None means the
          image's lowest and highest.
        max_holes: if given, the number of boxes is drawn from `holes` up to this.
        max_spatial_size: if given, each size is drawn from `spatial_size` up to this, in voxels.)",
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .example = R"({"holes": 2, "spatial_size": 2, "fill_value": 0})"};

  struct Options {
    Keys keys;
    int holes = 1;
    Sizes spatial_size;
    bool dropout_holes = true;
    std::optional<Each<double>> fill_value;
    std::optional<int> max_holes;
    std::optional<Sizes> max_spatial_size;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, holes, spatial_size, dropout_holes, fill_value, max_holes,
                     max_spatial_size, prob, allow_missing_keys)
  };

  explicit RandCoarseDropout(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  bool draws_by_shape() const override { return true; }
  std::vector<detail::Region> draw_holes(const Dims& shape, Random& random) const;
  void drop(Plan& plan, const std::vector<detail::Region>& holes, Random& random, Run& run) const;

  Options options_;
};

}  // namespace voxaug
