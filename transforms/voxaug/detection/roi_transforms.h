/// @file
/// RoI align and pool as steps of a pipeline. Boxes are MONAI's: (K, 4) or (K, 6), in array order,
/// with exclusive ends. An image (C, X, Y[, Z]) gives (K, C, *output_size), a row for each box.

#pragma once

#include "voxaug/detection/roi.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Pools the boxes of a sample from the image under each key, and stores the result under that key
/// with `postfix` added. Integers become float32 first.
class RoiTransform : public KeyedTransform {
 public:
  std::vector<std::string> inputs() const override { return keys_and({box_key_}); }

 protected:
  template <class Options>
  RoiTransform(std::string_view name, const Options& options)
      : KeyedTransform(name, options),
        box_key_(options.box_key),
        spatial_scale_(options.spatial_scale),
        postfix_(options.postfix) {
    require_argument(is_dictionary_form(), "needs at least one key");
    require_one_per_key("spatial_scale", spatial_scale_);
  }

  Dims to_dims(const Each<std::int64_t>& size) const {
    require_argument(size.size() <= 3, "output_size needs one to three numbers, got ",
                     detail::encode(size));
    return Dims(size.values());
  }

  /// Pools the boxes from `features`, a batch of one image. Override either this or `plan_pool`.
  /// The work that produces the inputs has been launched before this is called.
  virtual Tensor pool(const Tensor& features, const Rois& rois, double spatial_scale,
                      Context& context) const;
  /// Like `pool`, but returns a plan, so that the work can stay queued. The boxes can be read from
  /// the same wave as the features.
  virtual Plan plan_pool(const Promised& features, const Rois& rois, double spatial_scale,
                         Run& run) const;

 private:
  void apply(Sample& sample, Run& run) const override;

  std::string box_key_;
  Each<double> spatial_scale_;
  std::string postfix_;
};

namespace detail {

/// The base of RoIAlign and RoIPool, which queue their jobs instead of launching them at once.
class QueuedRoi : public RoiTransform {
 protected:
  template <class Options>
  QueuedRoi(std::string_view name, const Options& options, RoiKind kind, int sampling_ratio)
      : RoiTransform(name, options),
        kind_(kind),
        rule_{.output_size = to_dims(options.output_size),
              .sampling_ratio = sampling_ratio,
              .aligned = true,
              .axis_order = AxisOrder::kArray,
              .check_boxes = options.check_boxes} {}

 private:
  Plan plan_pool(const Promised& features, const Rois& rois, double spatial_scale,
                 Run& run) const override;

  RoiKind kind_;
  RoiAlignOptions rule_;
};

}  // namespace detail

class RoIAlign final : public detail::QueuedRoi {
 public:
  static constexpr std::string_view kName = "RoIAlign";
  static constexpr Schema kSchema{
      .summary = R"(Resample the inside of each box to one size. An image (C, X, Y[, Z]) gives a
        bare array (K, C, *output_size). Integers become float32. For a gradient, use
        `voxaug.ops.roi_align`.)",
      .arguments = R"(
        output_size: the number of bins, for all spatial axes or for each.
        box_key (key): (K, 4) or (K, 6) corners. Voxel i covers [i, i + 1). **The first coordinate
          runs along the first spatial axis**, as in MONAI and unlike in `voxaug.ops`.
        spatial_scale: the factor from the boxes' coordinates to voxels, for all keys or for each.
        sampling_ratio: samples along each axis of a bin. Zero or less means about one a voxel.
        postfix: added to a key, it names the result. "" replaces the image.
        check_boxes: whether to wait for boxes on a GPU, so that a bad one is an error there too.)",
      .traits = Schema::kDictionaryOnly,
      .example = R"({"output_size": 2, "box_key": "box"})"};

  struct Options {
    Keys keys;
    Each<std::int64_t> output_size;
    std::string box_key = "boxes";
    Each<double> spatial_scale = 1.0;
    int sampling_ratio = -1;
    std::string postfix = "_rois";
    bool check_boxes = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, output_size, box_key, spatial_scale, sampling_ratio, postfix,
                     check_boxes, allow_missing_keys)
  };

  explicit RoIAlign(const Options& options);
};

class RoIPool final : public detail::QueuedRoi {
 public:
  static constexpr std::string_view kName = "RoIPool";
  static constexpr Schema kSchema{
      .summary = R"(Take the maximum in each bin of each box, over the voxels that the box touches.
        The result has the shape and the type of that of `RoIAlignd`.)",
      .shares = {RoIAlign::kSchema.arguments},
      .traits = Schema::kDictionaryOnly,
      .example = R"({"output_size": 2, "box_key": "box"})"};

  struct Options {
    Keys keys;
    Each<std::int64_t> output_size;
    std::string box_key = "boxes";
    Each<double> spatial_scale = 1.0;
    std::string postfix = "_rois";
    bool check_boxes = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, output_size, box_key, spatial_scale, postfix, check_boxes,
                     allow_missing_keys)
  };

  explicit RoIPool(const Options& options);
};

}  // namespace voxaug
