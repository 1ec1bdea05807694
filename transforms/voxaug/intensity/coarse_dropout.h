#pragma once

#include "voxaug/primitives/cropping.h"
#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

/// The base of transforms that, with probability `prob`, change the voxels in random boxes.
class RandomHoles : public RandomIntensity {
 protected:
  template <class Options>
  RandomHoles(std::string_view kind, const Options& options)
      : RandomIntensity(kind, options),
        fewest_(options.holes),
        most_(options.max_holes.value_or(options.holes)),
        smallest_(options.spatial_size),
        largest_(options.max_spatial_size) {
    constexpr int kMostHoles = 10'000;
    require_argument(fewest_ >= 1 && fewest_ <= most_ && most_ <= kMostHoles,
                     "expected 1 <= holes <= max_holes <= ", kMostHoles, ", got ", fewest_, " and ",
                     most_);
  }

  virtual void change(Plan& plan, const std::vector<detail::Region>& holes, Random& random,
                      Run& run) const = 0;

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const final;
  bool draws_by_shape() const final { return true; }
  std::vector<detail::Region> draw_holes(const Dims& shape, Random& random) const;

  int fewest_;
  int most_;
  Sizes smallest_;
  std::optional<Sizes> largest_;
};

class RandCoarseDropout final : public RandomHoles {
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
  void change(Plan& plan, const std::vector<detail::Region>& holes, Random& random,
              Run& run) const override;

  Options options_;
};

class RandCoarseShuffle final : public RandomHoles {
 public:
  static constexpr std::string_view kName = "RandCoarseShuffle";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, shuffle the voxels within random boxes, in each
        channel and key on its own. The type is kept.)",
      .shares = {RandCoarseDropout::kSchema.arguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .example = R"({"holes": 2, "spatial_size": 3})"};

  struct Options {
    Keys keys;
    int holes = 1;
    Sizes spatial_size;
    std::optional<int> max_holes;
    std::optional<Sizes> max_spatial_size;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, holes, spatial_size, max_holes, max_spatial_size, prob,
                     allow_missing_keys)
  };

  explicit RandCoarseShuffle(const Options& options) : RandomHoles(kName, options) {}

 private:
  void change(Plan& plan, const std::vector<detail::Region>& holes, Random& random,
              Run& run) const override;
};

}  // namespace voxaug
