#pragma once

#include "voxaug/primitives/box_transform.h"

namespace voxaug {
namespace detail {

/// Clips the boxes of a sample to a region, and makes their coordinates relative to its start.
struct Clipping {
  std::string box_key;
  std::vector<std::string> label_keys;
  /// Whether boxes that end up thinner than a voxel are removed, along with their rows of the
  /// labels.
  bool drops = true;
  /// Boxes that keep less than this fraction of their volume are removed too.
  double least_share = 0;

  void operator()(Sample& sample, const Dims& start, const Dims& size, Run& run) const;
  /// The key of the boxes, and those of the labels.
  std::vector<std::string> keys() const;
};

}  // namespace detail

class ClipBoxToImage final : public BoxTransform {
 public:
  static constexpr std::string_view kName = "ClipBoxToImage";
  static constexpr Schema kSchema{
      .summary = "Clip boxes to their image.",
      .arguments = R"(
        remove_empty: whether boxes that end up thinner than a voxel go, with their labels.
        min_visibility: boxes that keep less than this share of their volume go too.)",
      .shares = {detail::kBoxArguments},
      .traits = Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "label_keys": "class"})"};

  struct Options {
    Keys box_keys;
    Keys label_keys;
    Keys box_ref_image_keys;
    bool remove_empty = true;
    bool allow_missing_keys = false;
    double min_visibility = 0;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(3, box_keys, label_keys, box_ref_image_keys, remove_empty, allow_missing_keys,
                     min_visibility)
  };

  explicit ClipBoxToImage(const Options& options);

  std::vector<std::string> inputs() const override;
  std::vector<std::string> row_keys() const override { return clip_.keys(); }

 private:
  void apply(Sample& sample, Run& run) const override;

  detail::Clipping clip_;
  std::string image_key_;
};

}  // namespace voxaug
