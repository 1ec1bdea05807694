#pragma once

#include "voxaug/detection/box_clip.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

/// Cuts patches that hold a box, or that are centred away from all, in the ratio `pos : neg`. The
/// boxes of each patch are clipped to it, and those outside it go, with their labels.
class RandCropBoxByPosNegLabel final : public BoxTransform {
 public:
  static constexpr std::string_view kName = "RandCropBoxByPosNegLabel";

  struct Options {
    Keys image_keys;
    Keys box_keys;
    Keys label_keys;
    Sizes spatial_size;
    double pos = 1;
    double neg = 1;
    int num_samples = 1;
    /// Whether a positive patch holds all of a box that fits into one, or just a part.
    bool whole_box = true;
    /// A negative patch is centred only where this image is above `image_threshold`.
    std::optional<std::string> thresh_image_key;
    double image_threshold = 0;
    /// Indices of the centres, which take the place of the boxes in the draw, and are removed.
    std::optional<std::string> fg_indices_key;
    std::optional<std::string> bg_indices_key;
    /// These two have no effect, as in MONAI.
    std::optional<Keys> meta_keys;
    Keys meta_key_postfix = "meta_dict";
    /// Whether an axis shorter than the patch gives a shorter patch instead of an error.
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
  /// Positive and then negative.
  std::array<Centres, 2> find_centres(Sample& sample, const Grid& grid, const Dims& size,
                                      Run& run) const;
  std::vector<detail::Region> draw_regions(Sample& sample, Run& run) const;
  void cut(Sample& patch, const detail::Region& region, Run& run) const;

  Options options_;
  detail::Clipping clip_;
};

}  // namespace voxaug
