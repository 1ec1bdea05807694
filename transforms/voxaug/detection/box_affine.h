// Boxes between voxels and the world. Each becomes the least box around all its moved corners.

#pragma once

#include "voxaug/primitives/box_transform.h"

namespace voxaug {

/// Applies a given affine to boxes. Integers become float32.
class AffineBox final : public BoxTransform {
 public:
  static constexpr std::string_view kName = "AffineBox";

  struct Options {
    Keys box_keys;
    /// None changes nothing.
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

/// Applies the affine of an image to boxes, or its opposite.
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
    /// A dictionary with the "affine" of a bare array. By default the image's key and the postfix.
    std::optional<std::string> image_meta_key;
    std::string image_meta_key_postfix = "meta_dict";
    /// Whether the world of the boxes is LPS and that of the affine RAS, or the other way round.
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
  using Options = OptionsOf<AffineBoxToImageCoordinate>;

  explicit AffineBoxToImageCoordinate(const Options& options)
      : ImageAffineBox(kName, options, /*to_world=*/false) {}
};

class AffineBoxToWorldCoordinate final : public ImageAffineBox {
 public:
  static constexpr std::string_view kName = "AffineBoxToWorldCoordinate";
  using Options = OptionsOf<AffineBoxToWorldCoordinate>;

  explicit AffineBoxToWorldCoordinate(const Options& options)
      : ImageAffineBox(kName, options, /*to_world=*/true) {}
};

namespace detail {

/// `affine` into the world whose first two axes run the other way.
Affine between_ras_and_lps(Affine affine);

}  // namespace detail
}  // namespace voxaug
