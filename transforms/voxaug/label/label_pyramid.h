#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class LabelPyramid final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LabelPyramid";
  static constexpr Schema kSchema{
      .summary = R"(Make smaller copies of a label for deep supervision, by "nearest-exact". The
        array form returns the label and its copies. The dictionary form adds them as "key_1",
        "key_2" and so on.)",
      .arguments = R"(
        scales: for each copy, a factor f above 0 and at most 1, or one for each axis. An axis of n
          voxels gets round(n * f).)",
      .example = R"({"keys": "label", "scales": [1, 0.5]})"};

  struct Options {
    Keys keys;
    std::vector<Each<double>> scales;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, scales, allow_missing_keys)
  };

  explicit LabelPyramid(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  std::vector<Each<double>> scales_;
};

}  // namespace voxaug
