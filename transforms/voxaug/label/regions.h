#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class LabelToRegions final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "LabelToRegions";
  static constexpr Schema kSchema{
      .summary = R"(Turn a label of one channel into a channel of bool for each region. Regions may
        overlap, as nnU-Net's do.)",
      .arguments = R"(
        regions: for each, a class or a list of classes.)",
      .example = R"({"keys": "label", "regions": [[1, 2], 2]})"};

  struct Options {
    Keys keys;
    std::vector<Each<int>> regions;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, regions, allow_missing_keys)
  };

  explicit LabelToRegions(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  std::vector<Each<int>> regions_;
};

}  // namespace voxaug
