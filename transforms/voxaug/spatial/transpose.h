#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Reorders all axes, the channels included. As in MONAI, the affine stays as it is.
class Transpose final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Transpose";

  struct Options {
    Keys keys;
    /// Axis k of the result is the present axis `indices[k]`. None reverses them.
    std::optional<Dims> indices;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, indices, allow_missing_keys)
  };

  explicit Transpose(const Options& options)
      : KeyedTransform(kName, options), order_(options.indices.value_or(Dims{})) {
    pair_voxels();
  }

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;

  Dims order_;
};

}  // namespace voxaug
