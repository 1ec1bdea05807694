/// @file
/// Steps that convert boxes to masks and back. To move boxes with an image, use `AttachBoxes`,
/// which is exact and far cheaper.

#pragma once

#include "voxaug/primitives/box_transform.h"

namespace voxaug {

/// The base of the conversions between boxes with classes, and masks with a channel for each box.
/// In a mask, the class `min_fg_label` has the value `background + 1`.
class BoxMasks : public KeyedTransform {
 public:
  std::vector<std::string> inputs() const override { return row_keys(); }
  std::vector<std::string> row_keys() const override;

 protected:
  template <class Options>
  BoxMasks(std::string_view name, const Options& options)
      : KeyedTransform(name, options),
        box_keys_(options.box_keys.values()),
        mask_keys_(options.box_mask_keys.values()),
        label_keys_(options.label_keys.values()),
        background_(options.background),
        shift_(static_cast<double>(options.background) - options.min_fg_label + 1) {
    require_argument(!box_keys_.empty() && mask_keys_.size() == box_keys_.size() &&
                         label_keys_.size() == box_keys_.size(),
                     "box_keys, box_mask_keys and label_keys need the same number of keys, got ",
                     box_keys_.size(), ", ", mask_keys_.size(), " and ", label_keys_.size());
  }

  const std::string& box_key(int k) const { return box_keys_[k]; }
  const std::string& mask_key(int k) const { return mask_keys_[k]; }
  const std::string& label_key(int k) const { return label_keys_[k]; }
  double background() const { return background_; }
  /// What is added to a class to give its value in a mask.
  double shift() const { return shift_; }

 private:
  std::vector<std::string> box_keys_;
  std::vector<std::string> mask_keys_;
  std::vector<std::string> label_keys_;
  double background_;
  double shift_;
};

class BoxToMask final : public BoxMasks {
 public:
  static constexpr std::string_view kName = "BoxToMask";
  static constexpr Schema kSchema{
      .summary = R"(Paint each box into a channel of its own, in int16, on the device of the boxes.
        Fractions of coordinates are dropped, and no boxes give one empty channel.)",
      .arguments = R"(
        box_mask_keys (key): the masks, one for each of `box_keys`.
        label_keys: the class of each box, one for each of `box_keys`.
        min_fg_label: the lowest class, which a mask has as one more than the `background`.
        ellipse_mask: whether to paint the ellipsoid inside each box.
        background: the value of a mask outside its box.)",
      .shares = {detail::kBoxArguments},
      .traits = Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image", "box_mask_keys": "mask",
                     "label_keys": "class", "min_fg_label": 0})"};

  struct Options {
    Keys box_keys;
    Keys box_mask_keys;
    Keys label_keys;
    Keys box_ref_image_keys;
    int min_fg_label = 0;
    bool ellipse_mask = false;
    bool allow_missing_keys = false;
    int background = 0;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(5, box_keys, box_mask_keys, label_keys, box_ref_image_keys, min_fg_label,
                     ellipse_mask, allow_missing_keys, background)
  };

  explicit BoxToMask(Options options);

  std::vector<std::string> inputs() const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  Plan paint(Image& boxes, Image& labels, const Dims& shape, Run& run) const;

  Options options_;
};

class MaskToBox final : public BoxMasks {
 public:
  static constexpr std::string_view kName = "MaskToBox";
  static constexpr Schema kSchema{
      .summary = R"(Find the box and the class of each channel that is not empty, which waits for a
        GPU. As in MONAI, the masks are left holding the classes themselves.)",
      .arguments = R"(
        box_dtype, label_dtype: the element type of the boxes, or of their classes.)",
      .shares = {detail::kBoxArguments, BoxToMask::kSchema.arguments},
      .traits = Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_mask_keys": "mask", "label_keys": "class",
                     "min_fg_label": 0})"};

  struct Options {
    Keys box_keys;
    Keys box_mask_keys;
    Keys label_keys;
    int min_fg_label = 0;
    DType box_dtype = DType::kFloat32;
    DType label_dtype = DType::kInt64;
    bool allow_missing_keys = false;
    int background = 0;
    Keys keys() const { return box_mask_keys; }
    VOXAUG_ARGUMENTS(4, box_keys, box_mask_keys, label_keys, min_fg_label, box_dtype, label_dtype,
                     allow_missing_keys, background)
  };

  explicit MaskToBox(Options options) : BoxMasks(kName, options), options_(std::move(options)) {}

 private:
  void apply(Sample& sample, Run& run) const override;
  std::pair<Image, Image> find_boxes(Image& masks, Run& run) const;

  Options options_;
};

}  // namespace voxaug
