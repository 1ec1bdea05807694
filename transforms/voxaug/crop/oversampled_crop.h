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
        by_chance: whether `foreground_share` is a probability within a batch too.
        ignore_label: a class that marks voxels without annotation. It is no foreground, and the
          other patches are centred on any annotated voxel.
        regions: groups of classes that take the place of the foreground classes.
        locations_key (key): a list of arrays of flat positions, as nnU-Net's `class_locations`
          has them: first annotated voxels, and then those of each class or region. If the sample
          has it, it takes the place of the label and its indices, and is removed.
        final_size: of the patch's middle, if a later step keeps only that. Then it is this middle
          that lies within the image, by nnU-Net's rounding, and a patch around a voxel overhangs
          only the image's far ends.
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
    bool by_chance = false;
    std::optional<int> ignore_label;
    std::optional<std::vector<Each<int>>> regions;
    std::optional<std::string> locations_key;
    std::optional<Sizes> final_size;
    VOXAUG_ARGUMENTS(3, keys, label_key, spatial_size, foreground_share, indices_key, pad_value,
                     allow_missing_keys, lazy, by_chance, ignore_label, regions, locations_key,
                     final_size)
  };

  explicit RandCropOversampled(Options options);

 private:
  /// A set of voxels that are all equally likely to be drawn.
  using Pool = std::vector<detail::Candidates>;

  std::vector<detail::Region> draw_patches(Guide& guide, Run& run) const override;
  bool wants_foreground(const Run::Place& place) const;
  /// The pools in which the centre may lie, each equally likely. An empty list means anywhere.
  std::vector<Pool> find_pools(Guide& guide, bool in_foreground, Run& run) const;
  Dims draw_start(const Guide& guide, const std::optional<Dims>& centre) const;

  Options options_;
};

}  // namespace voxaug
