#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// Replaces each of `orig_labels` by its partner, all at once. Other values stay.
class MapLabelValue final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "MapLabelValue";

  struct Options {
    Keys keys;
    std::vector<double> orig_labels;
    std::vector<double> target_labels;
    DType dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, orig_labels, target_labels, dtype, allow_missing_keys)
  };

  explicit MapLabelValue(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  std::vector<detail::Pairing> table_;
  DType dtype_;
  /// A warning, if that type changes a target label.
  std::string inexact_target_;
};

/// Turns a BraTS label into three channels of bool: tumour core, whole tumour, enhancing tumour.
class ConvertToMultiChannelBasedOnBratsClasses final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ConvertToMultiChannelBasedOnBratsClasses";

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    /// The class of enhancing tumour. 1 is the rest of the core, and 2 is oedema. Any other
    /// class but 0 draws a warning.
    int et_label = 4;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys, et_label)
  };

  explicit ConvertToMultiChannelBasedOnBratsClasses(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  double enhancing_;
};

}  // namespace voxaug
