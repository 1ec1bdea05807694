#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class ScaleIntensityRange final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ScaleIntensityRange";
  static constexpr Schema kSchema{
      .summary = R"(Map the window `a_min`..`a_max` linearly onto `b_min`..`b_max`. Integers are
        promoted before the arithmetic.)",
      .arguments = R"(
        a_min, a_max: the start or end of the window, in intensity units, such as Hounsfield units.
        b_min, b_max: what `a_min` or `a_max` becomes. Without both, the window maps onto 0..1.
        clip: whether the result is clipped to those of `b_min` and `b_max` that are given.)",
      .example = R"({"a_min": 10, "a_max": 90, "b_min": 0, "b_max": 1, "clip": true})"};

  struct Options {
    Keys keys;
    double a_min = 0;
    double a_max = 1;
    std::optional<double> b_min;
    std::optional<double> b_max;
    bool clip = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, a_min, a_max, b_min, b_max, clip, dtype, allow_missing_keys)
  };

  explicit ScaleIntensityRange(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
