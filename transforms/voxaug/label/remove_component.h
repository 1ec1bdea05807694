#pragma once

#include "voxaug/label/random_classes.h"

namespace voxaug {

class RandRemoveComponent final : public RandomClasses {
 public:
  static constexpr std::string_view kName = "RandRemoveComponent";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, set one connected component of each class of a label
        to 0. All that are small enough have the same chance. The type is kept.)",
      .arguments = R"(
        max_share: only a component with less than this share of all voxels can be removed.
        connectivity: 1 joins voxels by faces, 2 also by edges, 3 also by corners. None means all.)",
      .shares = {detail::kClassArguments},
      .traits = Schema::kGated,
      .example = R"({"keys": "label", "max_share": 1})"};

  struct Options {
    Keys keys;
    Each<int> labels = 1;
    double max_share = 0.15;
    std::optional<int> connectivity;
    double label_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, labels, max_share, connectivity, label_prob, prob, allow_missing_keys)
  };

  explicit RandRemoveComponent(const Options& options);

 private:
  Change draw(const std::vector<int>& classes, Random& random, Run& run) const override;

  double max_share_;
  std::optional<int> connectivity_;
};

}  // namespace voxaug
