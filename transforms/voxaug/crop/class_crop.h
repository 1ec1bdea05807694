#pragma once

#include "voxaug/crop/label_crop.h"

namespace voxaug {

/// Cuts patches centred on the classes of a label, in the proportions `ratios`.
class RandCropByLabelClasses final : public LabelCrop {
 public:
  static constexpr std::string_view kName = "RandCropByLabelClasses";

  struct Options {
    Keys keys;
    std::string label_key = "label";
    Sizes spatial_size;
    /// One for each class. None makes them equal.
    std::optional<Each<double>> ratios;
    /// Needed for a label of one channel. A one-hot label has a class a channel.
    std::optional<int> num_classes;
    int num_samples = 1;
    /// Voxels count only where this image is above `image_threshold`.
    std::optional<std::string> image_key;
    double image_threshold = 0;
    /// Where `ClassesToIndices` put its indices. They spare reading the label, and are removed.
    std::optional<std::string> indices_key;
    bool allow_smaller = false;
    bool allow_missing_keys = false;
    /// Whether to warn of a wanted class that a label lacks, and of a value that is no class.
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
