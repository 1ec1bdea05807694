#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class MapLabelValue final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "MapLabelValue";
  static constexpr Schema kSchema{
      .summary = "Replace some values by others, all at once. The rest stay.",
      .arguments = R"(
        orig_labels: the values to replace.
        target_labels: what each becomes.
        dtype: the element type of the result.)",
      .example = R"({"keys": "label", "orig_labels": [1, 2], "target_labels": [2, 7]})"};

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
  /// The warning to give if `dtype_` cannot hold a target label exactly. Empty otherwise.
  std::string inexact_target_;
};

class ConvertToMultiChannelBasedOnBratsClasses final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "ConvertToMultiChannelBasedOnBratsClasses";
  static constexpr Schema kSchema{
      .summary = R"(Turn a BraTS label into three channels of bool: tumour core, whole tumour and
        enhancing tumour.)",
      .arguments = R"(
        et_label: the class of enhancing tumour. 1 is the rest of the core, and 2 is oedema. Any
          other class but 0 is in no channel, and draws a warning.)",
      .example = R"({"keys": "label"})"};

  struct Options {
    Keys keys;
    bool allow_missing_keys = false;
    int et_label = 4;
    VOXAUG_ARGUMENTS(1, keys, allow_missing_keys, et_label)
  };

  explicit ConvertToMultiChannelBasedOnBratsClasses(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  double enhancing_;
};

}  // namespace voxaug
