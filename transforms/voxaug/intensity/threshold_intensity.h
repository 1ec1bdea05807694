#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class ThresholdIntensity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ThresholdIntensity";
  static constexpr Schema kSchema{
      .summary = "Keep the values on one side of `threshold`, and replace the rest, in their type.",
      .arguments = R"(
        threshold: in intensity units. A value that equals it is replaced.
        above: whether the values above it are kept, or those below.
        cval: what the replaced values become, in intensity units.)",
      .example = R"({"threshold": 50})"};

  struct Options {
    Keys keys;
    double threshold = 0;
    bool above = true;
    double cval = 0;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, threshold, above, cval, allow_missing_keys)
  };

  explicit ThresholdIntensity(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
