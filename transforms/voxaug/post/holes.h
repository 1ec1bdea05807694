/// @file
/// Steps that fill the holes in a class, or remove small objects by merging them into the
/// background.

#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class FillHoles final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "FillHoles";
  static constexpr Schema kSchema{
      .summary = R"(Give a class all that it encloses, other classes included, from the lowest
        class to the highest. The type is kept.)",
      .arguments = R"(
        applied_labels: the classes, or the channels of a label that has several. None means all
          but 0, and finding the classes of one channel then waits for a GPU.
        connectivity: a hole leaks through faces with 1, also edges with 2, also corners with 3.
          None means all.)",
      .example = R"({"keys": "label", "connectivity": 1})"};

  struct Options {
    Keys keys;
    std::optional<Each<int>> applied_labels;
    std::optional<int> connectivity;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, applied_labels, connectivity, allow_missing_keys)
  };

  explicit FillHoles(Options options)
      : KeyedTransform(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RemoveSmallObjects final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RemoveSmallObjects";
  static constexpr Schema kSchema{
      .summary = R"(Zero the small connected components of a mask. As in MONAI, a voxel touches
        itself in the next channel, and a label with values above 1 loses the classes that are
        small as a whole. The type is kept. It waits for a GPU.)",
      .arguments = R"(
        min_size: objects of at most this size go, in voxels.
        connectivity: on how many axes two neighbours may differ, the channels included.
        independent_channels: if False, all that is above 0 is one mask, and the values that stay
          are kept.
        by_measure: whether `min_size` is in cubic mm, or square mm in 2D.
        pixdim: the spacing of an array that has no affine, for `by_measure`.
        keeps_equal (c++): whether objects of just that size stay, as before scikit-image 0.26.)",
      .example = R"({"keys": "label", "min_size": 3, "independent_channels": false})"};

  struct Options {
    Keys keys;
    double min_size = 64;
    int connectivity = 1;
    bool independent_channels = true;
    bool by_measure = false;
    std::optional<Each<double>> pixdim;
    bool allow_missing_keys = false;
    bool keeps_equal = false;
    VOXAUG_ARGUMENTS(1, keys, min_size, connectivity, independent_channels, by_measure, pixdim,
                     allow_missing_keys, keeps_equal)
  };

  explicit RemoveSmallObjects(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  double largest_removed(const Image& image, Run& run) const;

  Options options_;
};

}  // namespace voxaug
