#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/cropping.h"
#include "voxaug/primitives/padding.h"

namespace voxaug {

/// Crops to the box around the voxels that are above zero in any channel of `source_key`.
class CropForeground final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "CropForeground";

  struct Options {
    Keys keys;
    /// The array form looks at its own array.
    std::string source_key;
    /// The channels to look at. None means all.
    std::optional<Each<int>> channel_indices;
    Each<std::int64_t> margin = 0;
    /// Whether the margin stops at the image's edge instead of being padded.
    bool allow_smaller = false;
    /// The box grows until each size is a multiple of this.
    Sizes k_divisible = 1;
    Each<PadMode> mode = PadMode::kConstant;
    /// Where the box is stored in the sample, if anywhere.
    std::optional<std::string> start_coord_key = "foreground_start_coord";
    std::optional<std::string> end_coord_key = "foreground_end_coord";
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, source_key, channel_indices, margin, allow_smaller, k_divisible, mode,
                     start_coord_key, end_coord_key, allow_missing_keys, lazy, value,
                     constant_values, end_values, stat_length)
  };

  explicit CropForeground(Options options);

  std::vector<std::string> inputs() const override { return keys_and({options_.source_key}); }
  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  detail::Region box_around_foreground(Image& source, Run& run) const;

  Options options_;
  detail::Padder padder_;
};

}  // namespace voxaug
