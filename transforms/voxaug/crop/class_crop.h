#pragma once

#include "voxaug/crop/label_crop.h"

namespace voxaug {

class RandCropByLabelClasses final : public LabelCrop {
 public:
  static constexpr std::string_view kName = "RandCropByLabelClasses";
  static constexpr Schema kSchema{
      .summary = "Cut patches centred on the classes of a label, in the proportions `ratios`.",
      .arguments = R"(
        ratios: the relative chance of each class. None makes them equal. An absent class gets no
          patch.
        indices_key (key): from `ClassesToIndicesd`, to spare reading the label. It is removed.
        warn: whether to warn of a wanted class that a label lacks, and of a value that is no class.
        label, image (python, array): the array itself, in the place of `label_key` or `image_key`.
        indices (python, array): from `ClassesToIndices`, or flat positions for each class.)",
      .shares = {detail::kPatchArguments, detail::kIndexArguments},
      .traits = Schema::kRandom | Schema::kSeveralSamples,
      .array_order =
          "spatial_size ratios label num_classes num_samples image image_threshold indices",
      .call = "img label image indices randomize lazy",
      .example = R"({"label_key": "label", "spatial_size": 3, "num_classes": 3})"};

  struct Options {
    Keys keys;
    std::string label_key = "label";
    Sizes spatial_size;
    std::optional<Each<double>> ratios;
    std::optional<int> num_classes;
    int num_samples = 1;
    std::optional<std::string> image_key;
    double image_threshold = 0;
    std::optional<std::string> indices_key;
    bool allow_smaller = false;
    bool allow_missing_keys = false;
    bool warn = true;
    std::optional<std::int64_t> max_samples_per_class;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(3, keys, label_key, spatial_size, ratios, num_classes, num_samples, image_key,
                     image_threshold, indices_key, allow_smaller, allow_missing_keys, warn,
                     max_samples_per_class, lazy)
  };

  explicit RandCropByLabelClasses(Options options);

 private:
  std::vector<detail::Region> draw_patches(Guide& guide, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
