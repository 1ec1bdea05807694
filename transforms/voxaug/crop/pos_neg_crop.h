#pragma once

#include "voxaug/crop/label_crop.h"

namespace voxaug {

class RandCropByPosNegLabel final : public LabelCrop {
 public:
  static constexpr std::string_view kName = "RandCropByPosNegLabel";
  static constexpr Schema kSchema{
      .summary = R"(Cut patches that are centred on foreground or background, in the ratio `pos :
        neg`. A patch near the edge is moved inside. Any label value but zero is foreground; a label
        of several channels is one-hot, with the background first.)",
      .arguments = R"(
        pos, neg: a patch is centred on foreground with the probability pos / (pos + neg).
        image_key (key): if given, background counts only where this is above `image_threshold`.
        image_threshold: in that image's intensity units.
        fg_indices_key, bg_indices_key (key): where `FgBgToIndicesd` put that result. The two spare
          reading the label, and so waiting for a GPU, and are removed.
        pad_value: if given, an axis shorter than the patch is padded with this intensity, for all
          keys or for each.
        center_offset: a patch on foreground is shifted by up to this many voxels on each axis.
        pure_negatives: whether a patch on background must hold no foreground at all. If no such
          patch exists, every patch is centred on foreground, with a warning.
        label, image (python, array): the array itself, in the place of `label_key` or `image_key`.
        fg_indices, bg_indices (python, array): from `FgBgToIndices`, or flat positions.)",
      .shares = {detail::kPatchArguments},
      .traits = Schema::kRandom | Schema::kSeveralSamples,
      .array_order =
          "spatial_size label pos neg num_samples image image_threshold fg_indices bg_indices",
      .call = "img label image fg_indices bg_indices randomize lazy",
      .example = R"({"label_key": "label", "spatial_size": 3})"};

  struct Options {
    Keys keys;
    std::string label_key = "label";
    Sizes spatial_size;
    double pos = 1;
    double neg = 1;
    int num_samples = 1;
    std::optional<std::string> image_key;
    double image_threshold = 0;
    std::optional<std::string> fg_indices_key;
    std::optional<std::string> bg_indices_key;
    bool allow_smaller = false;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<Each<double>> pad_value;
    Each<std::int64_t> center_offset = 0;
    bool pure_negatives = false;
    VOXAUG_ARGUMENTS(3, keys, label_key, spatial_size, pos, neg, num_samples, image_key,
                     image_threshold, fg_indices_key, bg_indices_key, allow_smaller,
                     allow_missing_keys, lazy, pad_value, center_offset, pure_negatives)
  };

  explicit RandCropByPosNegLabel(const Options& options);

 private:
  std::vector<detail::Region> draw_patches(Guide& guide, Run& run) const override;
  Dims moved_off_centre(Dims centre, const Dims& size) const;

  Options options_;
  double positive_share_;
};

}  // namespace voxaug
