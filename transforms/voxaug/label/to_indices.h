#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/label_indices.h"

namespace voxaug {

class FgBgToIndices final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "FgBgToIndices";
  static constexpr Schema kSchema{
      .summary = R"(Index the foreground and the background of a label once, for
        `RandCropByPosNegLabel`. Each result is a `VoxelIndex` of one bit a voxel, on the host
        wherever the label is.)",
      .arguments = R"(
        fg_postfix, bg_postfix (dictionary): added to each key, it names that result.
        image_key (key): if given, background counts only where this is above `image_threshold`.)",
      .shares = {detail::kIndexArguments},
      .example = R"({"keys": "label", "image_key": "image"})"};

  struct Options {
    Keys keys;
    std::string fg_postfix = "_fg_indices";
    std::string bg_postfix = "_bg_indices";
    std::optional<std::string> image_key;
    double image_threshold = 0;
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

class ClassesToIndices final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ClassesToIndices";
  static constexpr Schema kSchema{
      .summary = R"(Index each class of a label once, for `RandCropByLabelClasses`. The result is a
        list with a `VoxelIndex` for each class, on the host wherever the label is.)",
      .arguments = R"(
        indices_postfix (dictionary): added to each key, it names the result.)",
      .shares = {detail::kIndexArguments},
      .example = R"({"keys": "label", "num_classes": 3})"};

  struct Options {
    Keys keys;
    std::string indices_postfix = "_cls_indices";
    std::optional<int> num_classes;
    std::optional<std::string> image_key;
    double image_threshold = 0;
    std::optional<Dims> output_shape;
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
