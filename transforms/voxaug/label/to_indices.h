#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Indexes the foreground and background of a label once, for `RandCropByPosNegLabel`.
class FgBgToIndices final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "FgBgToIndices";

  struct Options {
    Keys keys;
    /// Appended to each key to name the results.
    std::string fg_postfix = "_fg_indices";
    std::string bg_postfix = "_bg_indices";
    /// Background counts only where this image is above `image_threshold`.
    std::optional<std::string> image_key;
    double image_threshold = 0;
    /// Gives (N, axes) coordinates in this shape instead of an index.
    std::optional<Dims> output_shape;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, fg_postfix, bg_postfix, image_key, image_threshold, output_shape,
                     allow_missing_keys)
  };

  explicit FgBgToIndices(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {
    pair_voxels({options_.image_key});
  }

  std::vector<std::string> inputs() const override { return keys_and({options_.image_key}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

/// Indexes each class of a label once, for `RandCropByLabelClasses`.
class ClassesToIndices final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ClassesToIndices";

  struct Options {
    Keys keys;
    /// Appended to each key to name the result.
    std::string indices_postfix = "_cls_indices";
    /// Needed for a label of one channel. A one-hot label has a class a channel.
    std::optional<int> num_classes;
    /// Voxels count only where this image is above `image_threshold`.
    std::optional<std::string> image_key;
    double image_threshold = 0;
    /// Gives (N, axes) coordinates in this shape instead of an index.
    std::optional<Dims> output_shape;
    /// A larger class is thinned out evenly to this many voxels.
    std::optional<std::int64_t> max_samples_per_class;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, indices_postfix, num_classes, image_key, image_threshold,
                     output_shape, max_samples_per_class, allow_missing_keys)
  };

  explicit ClassesToIndices(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {
    pair_voxels({options_.image_key});
  }

  std::vector<std::string> inputs() const override { return keys_and({options_.image_key}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
