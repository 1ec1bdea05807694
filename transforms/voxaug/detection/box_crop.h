#pragma once

#include "voxaug/detection/box_clip.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

class RandCropBoxByPosNegLabel final : public BoxTransform {
 public:
  static constexpr std::string_view kName = "RandCropBoxByPosNegLabel";
  static constexpr Schema kSchema{
      .summary = R"(Cut patches that hold a box or are centred away from all, in the ratio `pos :
        neg`. The boxes of a patch are clipped to it, and those outside go, with their rows of
        labels. Placing them reads no voxel, unless `thresh_image_key` is given.)",
      .arguments = R"(
        pos, neg: the weight of positive patches, which hold a box, or of negative ones.
        whole_box: whether a positive patch holds all of a box that fits into one, or just a part.
        thresh_image_key (key): a negative patch is centred only where this is above the threshold.
        image_threshold: that threshold, in intensity units.
        fg_indices_key, bg_indices_key (key): centres to draw from instead, as `FgBgToIndicesd`
          gives them. They are removed.
        meta_keys (key): has no effect, as in MONAI.
        meta_key_postfix: has no effect, as in MONAI.)",
      .shares = {detail::kBoxArguments, detail::kPatchArguments},
      .traits = Schema::kRandom | Schema::kSeveralSamples | Schema::kDictionaryOnly,
      .example = R"({"image_keys": "image", "box_keys": "box", "label_keys": "class",
                     "spatial_size": 4})"};

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys label_keys;
    Sizes spatial_size;
    double pos = 1;
    double neg = 1;
    int num_samples = 1;
    bool whole_box = true;
    std::optional<std::string> thresh_image_key;
    double image_threshold = 0;
    std::optional<std::string> fg_indices_key;
    std::optional<std::string> bg_indices_key;
    std::optional<Keys> meta_keys;
    Keys meta_key_postfix = "meta_dict";
    bool allow_smaller = false;
    bool allow_missing_keys = false;
    Keys keys() const { return image_keys; }
    VOXAUG_ARGUMENTS(4, image_keys, box_keys, label_keys, spatial_size, pos, neg, num_samples,
                     whole_box, thresh_image_key, image_threshold, fg_indices_key, bg_indices_key,
                     meta_keys, meta_key_postfix, allow_smaller, allow_missing_keys)
  };

  explicit RandCropBoxByPosNegLabel(Options options);

  std::vector<std::string> inputs() const override;
  std::vector<std::string> row_keys() const override { return clip_.keys(); }
  Inverse inverse_kind() const override { return Inverse::kMissing; }

 private:
  /// The voxels on which one kind of patch may be centred.
  struct Centres {
    std::int64_t count = 0;
    std::function<Dims(Random&)> draw;
  };

  void apply_to_all(Samples& samples, Run& run) const override;
  /// Returns the centres for positive patches, and then those for negative ones.
  std::array<Centres, 2> find_centres(Sample& sample, const Grid& grid, const Dims& size,
                                      Run& run) const;
  std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const;
  void cut(Sample& patch, const detail::Region& region, Run& run) const;

  Options options_;
  detail::Clipping clip_;
};

}  // namespace voxaug
