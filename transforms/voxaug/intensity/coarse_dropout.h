#pragma once

#include "voxaug/intensity/random_intensity.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

/// With probability `prob`, fills random boxes, or all but them. The type stays.
class RandCoarseDropout final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandCoarseDropout";

  struct Options {
    Keys keys;
    int holes = 1;
    Sizes spatial_size;
    /// If not, the boxes are what is kept.
    bool dropout_holes = true;
    /// A number, or two between which each voxel draws. None means the image's lowest and highest.
    std::optional<Each<double>> fill_value;
    /// With these, the count and each size are drawn up to them.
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
