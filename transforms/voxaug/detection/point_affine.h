#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class ApplyTransformToPoints final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ApplyTransformToPoints";
  static constexpr Schema kSchema{
      .summary = R"(Take (C, N, 2) or (C, N, 3) points into the voxels of an image, or out of them.
        The affine of the result says where it is in the world, so a second call starts from
        there.)",
      .arguments = R"(
        refer_keys (key): for each key, an image with the affine, or the matrix itself.
        dtype: the element type of the result. None keeps a floating type, or else means float32.
        affine: that of the image, if no key gives one. Without any, that of the points is applied.
        invert_affine: True goes from the world, in mm, to voxels, and False the other way.
        affine_lps_to_ras: whether the world of the points is LPS, and that of the affine RAS.)",
      .traits = Schema::kInvertible,
      .call = "data affine",
      .example = R"({"keys": "point", "refer_keys": "image"})"};

  struct Options {
    Keys keys;
    Each<std::optional<std::string>> refer_keys = std::nullopt;
    std::optional<DType> dtype = DType::kFloat64;
    std::optional<Affine> affine;
    bool invert_affine = true;
    bool affine_lps_to_ras = false;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, refer_keys, dtype, affine, invert_affine, affine_lps_to_ras,
                     allow_missing_keys)
  };

  explicit ApplyTransformToPoints(Options options);

  std::vector<std::string> inputs() const override {
    return keys_and(options_.refer_keys.values());
  }
  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  Affine map_for(const Image& points, std::optional<Affine> affine) const;

  Options options_;
};

}  // namespace voxaug
