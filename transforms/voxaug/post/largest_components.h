#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class KeepLargestConnectedComponent final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "KeepLargestConnectedComponent";
  static constexpr Schema kSchema{
      .summary = R"(Zero all but the largest connected components of a label, on its device. Of
        components of one size, that which starts later in C order stays.)",
      .arguments = R"(
        applied_labels: the classes to clean, or the channels if one-hot. None means all but 0.
        is_onehot: whether the label has a channel for each class. None means yes if it has several.
        independent: whether each class keeps its own components, or all count as one foreground.
        connectivity: 1 joins voxels by faces, 2 also by edges, 3 also by corners. None means all.
        num_components: how many of the largest components stay.)",
      .example = R"({"keys": "label"})"};

  struct Options {
    Keys keys;
    std::optional<Each<int>> applied_labels;
    std::optional<bool> is_onehot;
    bool independent = true;
    std::optional<int> connectivity;
    int num_components = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, applied_labels, is_onehot, independent, connectivity, num_components,
                     allow_missing_keys)
  };

  explicit KeepLargestConnectedComponent(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  void clean_classes(Plan& label, Run& run) const;
  void clean_channels(Plan& label, Run& run) const;
  /// Zeroes `channels` of `label` in place, wherever a connected component of `classes` is not
  /// among the largest.
  void clean(Plan classes, Plan& label, const std::vector<int>& channels, Run& run) const;

  Options options_;
};

}  // namespace voxaug
