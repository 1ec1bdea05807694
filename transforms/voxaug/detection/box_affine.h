/// @file
/// Steps that convert boxes between voxel and world coordinates. Each box becomes the bounding box
/// of its transformed corners.

#pragma once

#include "voxaug/primitives/box_transform.h"

namespace voxaug {

class AffineBox final : public BoxTransform {
 public:
  static constexpr std::string_view kName = "AffineBox";
  static constexpr Schema kSchema{
      .summary = R"(Replace each box by the least one around its corners after an affine map.
        Integers become float32.)",
      .arguments = R"(
        affine: a 3x3 or 4x4 matrix. None changes nothing.)",
      .shares = {detail::kBoxArguments},
      .traits = Schema::kArrayOnly,
      .call = "boxes affine",
      .example = R"({"box_keys": "box",
                     "affine": [[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]]})"};

  struct Options {
    Keys box_keys;
    std::optional<Affine> affine;
    bool allow_missing_keys = false;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(1, box_keys, affine, allow_missing_keys)
  };

  explicit AffineBox(const Options& options)
      : BoxTransform(kName, options), affine_(options.affine) {}

 private:
  void apply(Sample& sample, Run& run) const override;

  std::optional<Affine> affine_;
};

/// Applies an image's affine, or its inverse, to boxes.
class ImageAffineBox : public BoxTransform {
 public:
  std::vector<std::string> inputs() const override { return keys_and({image_key_, meta_key_}); }
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class Self>
  struct OptionsOf {
    Keys box_keys;
    Keys box_ref_image_keys;
    bool allow_missing_keys = false;
    std::optional<std::string> image_meta_key;
    std::string image_meta_key_postfix = "meta_dict";
    bool affine_lps_to_ras = false;
    Keys keys() const { return box_keys; }
    VOXAUG_ARGUMENTS(2, box_keys, box_ref_image_keys, allow_missing_keys, image_meta_key,
                     image_meta_key_postfix, affine_lps_to_ras)
  };

  template <class Options>
  ImageAffineBox(std::string_view name, const Options& options, bool to_world)
      : BoxTransform(name, options),
        image_key_(only_key("box_ref_image_keys", options.box_ref_image_keys)),
        meta_key_(
            options.image_meta_key.value_or(image_key_ + "_" + options.image_meta_key_postfix)),
        swaps_space_(options.affine_lps_to_ras),
        to_world_(to_world) {}

 private:
  void apply(Sample& sample, Run& run) const override;
  Affine image_affine(const Sample& sample) const;

  std::string image_key_;
  std::string meta_key_;
  bool swaps_space_;
  bool to_world_;
};

class AffineBoxToImageCoordinate final : public ImageAffineBox {
 public:
  static constexpr std::string_view kName = "AffineBoxToImageCoordinate";
  static constexpr Schema kSchema{
      .summary = "Take boxes from the world, in mm, into the voxels of an image.",
      .arguments = R"(
        image_meta_key (key): a dictionary with the "affine", if the image is a bare array. None
          means the image's key, an underscore and the postfix.
        image_meta_key_postfix: for the default of `image_meta_key`.
        affine_lps_to_ras: whether the world of the boxes is LPS, and that of the affine RAS.)",
      .shares = {detail::kBoxArguments},
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image"})"};
  using Options = OptionsOf<AffineBoxToImageCoordinate>;

  explicit AffineBoxToImageCoordinate(const Options& options)
      : ImageAffineBox(kName, options, /*to_world=*/false) {}
};

class AffineBoxToWorldCoordinate final : public ImageAffineBox {
 public:
  static constexpr std::string_view kName = "AffineBoxToWorldCoordinate";
  static constexpr Schema kSchema{
      .summary = "Take boxes from the voxels of an image into the world, in mm.",
      .shares = {detail::kBoxArguments, AffineBoxToImageCoordinate::kSchema.arguments},
      .traits = Schema::kInvertible | Schema::kDictionaryOnly,
      .example = R"({"box_keys": "box", "box_ref_image_keys": "image"})"};
  using Options = OptionsOf<AffineBoxToWorldCoordinate>;

  explicit AffineBoxToWorldCoordinate(const Options& options)
      : ImageAffineBox(kName, options, /*to_world=*/true) {}
};

}  // namespace voxaug
