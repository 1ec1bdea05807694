#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/label/random_classes.h"

namespace voxaug {

enum class MorphologicalOperation : std::uint8_t { kDilate, kErode, kOpen, kClose };

constexpr auto spellings(MorphologicalOperation /*tag*/) {
  using enum MorphologicalOperation;
  return std::to_array<Spelling<MorphologicalOperation>>(
      {{"dilate", kDilate}, {"erode", kErode}, {"open", kOpen}, {"close", kClose}});
}

class RandMorphology final : public RandomClasses {
 public:
  static constexpr std::string_view kName = "RandMorphology";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, dilate, erode, open or close classes of a label, one
        after another, each by its own draws. A class overwrites others where it grows, and leaves
        0 where it shrinks. The type is kept.)",
      .arguments = R"(
        radius: the two ends between which it is drawn, in voxels, from 1 to 31. The structuring
          element is scikit-image's `ball` or `disk`, which is off centre for some fractions.
        operations: those from which one is drawn: "dilate", "erode", "open" or "close".)",
      .shares = {detail::kClassArguments},
      .traits = Schema::kGated,
      .example = R"({"keys": "label", "radius": [1, 2], "operations": "dilate"})"};

  struct Options {
    Keys keys;
    Each<int> labels = 1;
    Each<double> radius = {1.0, 8.0};
    Each<MorphologicalOperation> operations = {
        MorphologicalOperation::kDilate, MorphologicalOperation::kErode,
        MorphologicalOperation::kOpen, MorphologicalOperation::kClose};
    double label_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, labels, radius, operations, label_prob, prob, allow_missing_keys)
  };

  explicit RandMorphology(const Options& options);

 private:
  Change draw(const std::vector<int>& classes, Random& random, Run& run) const override;

  Interval radii_;
  Each<MorphologicalOperation> operations_;
};

}  // namespace voxaug
