#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class RandMotion final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandMotion";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, show a patient who moves during the scan. K-space is
        cut into equal parts along one axis, from frequency 0 upwards and on through the negative
        ones. Each part but the first comes from a rigidly moved copy of the image. Integers
        become float32.)",
      .arguments = R"(
        degrees: the two ends between which each angle is drawn, or x for -x..x. There is one
          angle in 2D, and three in 3D.
        translation: likewise for each axis, in mm. An array without an affine has voxels of 1 mm.
        num_transforms: how many times the patient moves.
        axes: the spatial axes from which the one that is cut is drawn. None means all that are
          longer than one voxel.)",
      .traits = Schema::kGated,
      .example = R"({"translation": 2})"};

  struct Options {
    Keys keys;
    Each<double> degrees = 10.0;
    Each<double> translation = 10.0;
    int num_transforms = 2;
    std::optional<Each<int>> axes;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, degrees, translation, num_transforms, axes, prob, allow_missing_keys)
  };

  explicit RandMotion(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Interval degrees_;
  Interval translations_;
  int moves_;
  std::optional<Each<int>> axes_;
};

}  // namespace voxaug
