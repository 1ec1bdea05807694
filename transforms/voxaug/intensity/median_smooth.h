#pragma once

#include "voxaug/intensity/by_channel.h"

namespace voxaug {

class MedianSmooth final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "MedianSmooth";
  static constexpr Schema kSchema{
      .summary = R"(Give each voxel the median of a box around it, in float32. The edge is
        repeated, and a NaN in the box gives NaN.)",
      .arguments = R"(
        radius: how far the box reaches, in voxels, up to 7: for all axes or for each.)",
      .example = R"({"radius": 1})"};

  struct Options {
    Keys keys;
    Each<int> radius = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, radius, allow_missing_keys)
  };

  explicit MedianSmooth(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Each<int> radii_;
};

class RandMedianSmooth final : public RandomByChannel {
 public:
  static constexpr std::string_view kName = "RandMedianSmooth";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, give each voxel the median of a cube around it, in
        float32. As in SciPy, the edge is mirrored, and a cube of even size reaches further back
        and gives the upper median. A NaN in the cube gives NaN.)",
      .arguments = R"(
        min_size, max_size: the cube's side is drawn from one up to the other, in voxels, up to 15.)",
      .shares = {detail::kChannelArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .example = R"({"max_size": 3})"};

  struct Options {
    Keys keys;
    int min_size = 2;
    int max_size = 7;
    double channel_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, min_size, max_size, channel_prob, prob, allow_missing_keys)
  };

  explicit RandMedianSmooth(const Options& options);

 private:
  Change draw_channel(Random& random, const Dims& shape, Run& run) const override;

  int min_size_;
  int max_size_;
};

}  // namespace voxaug
