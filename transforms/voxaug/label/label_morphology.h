#pragma once

#include "voxaug/label/morphology.h"

namespace voxaug {

class Morphology final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Morphology";
  static constexpr Schema kSchema{
      .summary = R"(Dilate, erode, open or close a mask, or all the classes of a label at once, by
        a ball. A class grows only into 0, where the nearest class wins and then the lowest. It
        shrinks from other classes too, but not from the edge of the image. Each channel is a
        label of its own, and the type is kept.)",
      .arguments = R"(
        operation: "dilate", "erode", "open" or "close". A closing takes the classes one by one,
          from the lowest, and waits for a GPU to find them.
        radius: the ball holds the voxels whose centres are at most this far from its own.
        millimetres: whether the radius is in mm, by the image's affine, instead of in voxels.)",
      .example = R"({"keys": "label", "operation": "close"})"};

  struct Options {
    Keys keys;
    MorphologicalOperation operation = MorphologicalOperation::kDilate;
    double radius = 1;
    bool millimetres = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, operation, radius, millimetres, allow_missing_keys)
  };

  explicit Morphology(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
