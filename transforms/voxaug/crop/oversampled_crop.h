#pragma once

#include "voxaug/crop/label_crop.h"

namespace voxaug {

class RandCropOversampled final : public LabelCrop {
 public:
  static constexpr std::string_view kName = "RandCropOversampled";
  static constexpr Schema kSchema{
      .summary = R"(Cut one patch as nnU-Net does: anywhere, or centred on a voxel of a foreground
        class. Each class that is present has the same chance.)",
      .arguments = R"(
        foreground_share: from 0 to 1: the share of a batch, at its end, that is centred on
          foreground. For a sample outside a batch it is a probability.
        indices_key (key): from `ClassesToIndicesd`, to spare reading the label. It is removed.
        pad_value: the intensity where a patch overhangs the image, for all keys or for each.
        label (python, array): the array with the classes.
        indices (python, array): from `ClassesToIndices`, to spare reading the label.)",
      .shares = {detail::kPatchArguments},
      .traits = Schema::kRandom,
      .array_order = "spatial_size label foreground_share indices",
      .call = "img label indices randomize lazy",
      .example = R"({"label_key": "label", "spatial_size": 3})"};

  struct Options {
    Keys keys;
    std::string label_key = "label";
    Sizes spatial_size;
    double foreground_share = 0.33;
    std::optional<std::string> indices_key;
    Each<double> pad_value = 0.0;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(3, keys, label_key, spatial_size, foreground_share, indices_key, pad_value,
                     allow_missing_keys, lazy)
  };

  explicit RandCropOversampled(const Options& options);

 private:
  std::vector<detail::Region> draw_patches(Guide& guide, Run& run) const override;
  bool wants_foreground(const Run::Place& place) const;

  double foreground_share_;
};

}  // namespace voxaug
