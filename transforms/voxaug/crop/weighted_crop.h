#pragma once

#include "voxaug/crop/patch_crop.h"

namespace voxaug {

class RandWeightedCrop final : public PatchCrop {
 public:
  static constexpr std::string_view kName = "RandWeightedCrop";
  static constexpr Schema kSchema{
      .summary = R"(Cut patches whose centres are drawn in proportion to the first channel of a
        weight map. If any weight is negative, the lowest is subtracted from all. Without a finite,
        positive sum all centres are equally likely, with a warning unless the map is zero. A map on
        a GPU is downloaded for the draw.)",
      .arguments = R"(
        w_key (key): the weight map, on the grid of the images.
        weight_map (python, array): the weight map, on the grid of the image.)",
      .shares = {detail::kPatchArguments},
      .traits = Schema::kRandom | Schema::kSeveralSamples,
      .array_order = "spatial_size num_samples weight_map",
      .call = "img weight_map randomize lazy",
      .example = R"({"w_key": "label", "spatial_size": 3})"};

  struct Options {
    Keys keys;
    std::string w_key = "weight_map";
    Sizes spatial_size;
    int num_samples = 1;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(3, keys, w_key, spatial_size, num_samples, allow_missing_keys, lazy)
  };

  explicit RandWeightedCrop(const Options& options)
      : PatchCrop(kName, options, options.num_samples), options_(options) {
    pair_voxels({options_.w_key});
  }

  std::vector<std::string> inputs() const override { return keys_and({options_.w_key}); }

 private:
  std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const override;
  /// Called when the weight map is zero at every possible centre. Warns if it has weight elsewhere,
  /// too near the edge to be drawn.
  void expect_no_weight(Plan map, const Dims& shape, const Dims& size, Run& run) const;

  Options options_;
};

}  // namespace voxaug
