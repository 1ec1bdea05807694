/// @file
/// Steps that find the edges of a label, and the distances to them.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class LabelToContour final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LabelToContour";
  static constexpr Schema kSchema{
      .summary = R"(Mark the voxels along the inner edge of a label: its Laplacian over 3 voxels a
        side, clipped to 0..1. The type is kept.)",
      .arguments = R"(
        kernel_type: only "Laplace".)",
      .example = R"({"keys": "label"})"};

  struct Options {
    Keys keys;
    std::string kernel_type = "Laplace";
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, kernel_type, allow_missing_keys)
  };

  explicit LabelToContour(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
};

class DistanceTransformEDT final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "DistanceTransformEDT";
  static constexpr Schema kSchema{
      .summary = R"(Give each voxel its exact distance from the nearest zero of its channel, in
        float64. As in SciPy, a channel without a zero measures from the voxel before its
        first.)",
      .arguments = R"(
        sampling: the length of a voxel, for all axes or for each. None means 1.)",
      .example = R"({"keys": "label"})"};

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    std::optional<Each<double>> sampling;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys, sampling)
  };

  explicit DistanceTransformEDT(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Each<double> spacing_;
};

}  // namespace voxaug
