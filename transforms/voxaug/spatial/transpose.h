#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class Transpose final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Transpose";
  static constexpr Schema kSchema{
      .summary = R"(Reorder all axes, the channels included. As in MONAI, the affine stays as it is,
        so this is for arrays that are laid out wrongly, and not for geometry.)",
      .arguments = R"(
        indices: axis k of the result is axis `indices[k]` of the input. None reverses the axes.)",
      .traits = Schema::kInvertibleWithKeys,
      .example = R"({"indices": null})"};

  struct Options {
    Keys keys;
    std::optional<Dims> indices;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, indices, allow_missing_keys)
  };

  explicit Transpose(const Options& options)
      : KeyedTransform(kName, options), order_(options.indices.value_or(Dims{})) {
    pair_voxels();
  }

  void invert(Image& image, const Record& record, Run& run) const override;
  Inverse inverse_kind() const override {
    return is_dictionary_form() ? Inverse::kGeometry : Inverse::kMissing;
  }

 private:
  void apply(Sample& sample, Run& run) const override;

  Dims order_;
};

class RandTranspose final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandTranspose";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, put spatial axes into a random order, which may be the
        present one. Unlike with `Transpose`, the affine moves with the voxels.)",
      .arguments = R"(
        spatial_axes: the axes that may change places. None means all.)",
      .traits = Schema::kGated | Schema::kInvertible};

  struct Options {
    Keys keys;
    double prob = 0.1;
    std::optional<Dims> spatial_axes;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, prob, spatial_axes, allow_missing_keys, lazy)
  };

  explicit RandTranspose(const Options& options)
      : KeyedTransform(kName, options), axes_(options.spatial_axes) {
    make_gated(options.prob);
  }

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  Dims draw_order(const Dims& shape) const;

  std::optional<Dims> axes_;
};

}  // namespace voxaug
