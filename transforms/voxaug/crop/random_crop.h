#pragma once

#include "voxaug/crop/crop.h"
#include "voxaug/crop/patch_crop.h"

namespace voxaug {
namespace detail {

/// The base of transforms that crop all keys to the same random region.
class RandomCrop : public Crop {
 protected:
  template <class Options>
  RandomCrop(std::string_view kind, const Options& options) : Crop(kind, options) {
    make_random();
  }

  virtual Region draw(const Dims& shape, Random& random) const = 0;

 private:
  void apply(Sample& sample, Run& run) const final;
};

}  // namespace detail

class RandSpatialCrop final : public detail::RandomCrop {
 public:
  static constexpr std::string_view kName = "RandSpatialCrop";
  static constexpr Schema kSchema{.summary = "Crop to a region at a random place.",
                                  .arguments = R"(
        roi_size: in voxels. Zero or less means the whole axis. With `random_size`, the smallest.
        max_roi_size: with `random_size`, the largest, in voxels. None means the image's size.
        random_center: if False, the region lies in the middle.
        random_size: whether the size is drawn too.)",
                                  .traits = Schema::kDrawsByShape | Schema::kInvertible,
                                  .example = R"({"roi_size": 3, "random_size": true})"};

  struct Options {
    Keys keys;
    Sizes roi_size;
    Sizes max_roi_size = std::nullopt;
    bool random_center = true;
    bool random_size = false;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, roi_size, max_roi_size, random_center, random_size,
                     allow_missing_keys, lazy)
  };

  explicit RandSpatialCrop(const Options& options)
      : RandomCrop(kName, options), options_(options) {}

 private:
  detail::Region draw(const Dims& shape, Random& random) const override;

  Options options_;
};

class RandScaleCrop final : public detail::RandomCrop {
 public:
  static constexpr std::string_view kName = "RandScaleCrop";
  static constexpr Schema kSchema{
      .summary = "`RandSpatialCrop` with sizes that are shares of each axis, rounded up.",
      .arguments = R"(
        roi_scale: for all axes or for each. Zero or less means the whole axis. With
          `random_size`, the smallest.
        max_roi_scale: with `random_size`, the largest. None means the whole axis.)",
      .shares = {RandSpatialCrop::kSchema.arguments},
      .traits = Schema::kDrawsByShape | Schema::kInvertible,
      .example = R"({"roi_scale": 0.4, "random_size": true})"};

  struct Options {
    Keys keys;
    Each<double> roi_scale;
    std::optional<Each<double>> max_roi_scale;
    bool random_center = true;
    bool random_size = false;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, roi_scale, max_roi_scale, random_center, random_size,
                     allow_missing_keys, lazy)
  };

  explicit RandScaleCrop(const Options& options) : RandomCrop(kName, options), options_(options) {}

 private:
  detail::Region draw(const Dims& shape, Random& random) const override;

  Options options_;
};

class RandSpatialCropSamples final : public PatchCrop {
 public:
  static constexpr std::string_view kName = "RandSpatialCropSamples";
  static constexpr Schema kSchema{
      .summary = "Cut several patches, each as `RandSpatialCrop` does.",
      .shares = {RandSpatialCrop::kSchema.arguments, detail::kPatchArguments},
      .traits = Schema::kRandom | Schema::kSeveralSamples,
      .call = "img lazy",
      .example = R"({"roi_size": 3, "num_samples": 2})"};

  struct Options {
    Keys keys;
    Sizes roi_size;
    int num_samples = 1;
    Sizes max_roi_size = std::nullopt;
    bool random_center = true;
    bool random_size = false;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(3, keys, roi_size, num_samples, max_roi_size, random_center, random_size,
                     allow_missing_keys, lazy)
  };

  explicit RandSpatialCropSamples(const Options& options)
      : PatchCrop(kName, options, options.num_samples), options_(options) {}

 private:
  std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const override;
  bool is_guided() const override { return false; }

  Options options_;
};

}  // namespace voxaug
