#pragma once

#include "voxaug/crop/crop.h"

namespace voxaug {

class CropForeground final : public detail::Crop {
 public:
  static constexpr std::string_view kName = "CropForeground";
  static constexpr Schema kSchema{
      .summary = "Crop to the box around the voxels that are foreground in any channel.",
      .arguments = R"(
        source_key (key): the image to find the foreground in. The array form uses its own array.
        channel_indices: the channels to look at. None means all.
        margin: voxels added at both ends, for all axes or for each.
        allow_smaller: whether the margin stops at the image's edge, instead of being padded.
        k_divisible: the box grows until each size is a multiple of this many voxels.
        start_coord_key, end_coord_key (key): where the box's start or end is stored, unless None.
        select_fn (python): takes the array and returns a mask. The default is values above zero.
        return_coords (python, array) = false: whether the box's start and end are returned too.)",
      .shares = {detail::kPadArguments},
      .traits = Schema::kInvertible,
      .array_order = "select_fn channel_indices margin allow_smaller return_coords",
      .dictionary_order = "keys source_key select_fn",
      .example = R"({"source_key": "label"})"};

  struct Options {
    Keys keys;
    std::string source_key;
    std::optional<Each<int>> channel_indices;
    Each<std::int64_t> margin = 0;
    bool allow_smaller = false;
    Sizes k_divisible = 1;
    Each<PadMode> mode = PadMode::kConstant;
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

 private:
  void apply(Sample& sample, Run& run) const override;
  detail::Region box_around_foreground(Image& source, Run& run) const;

  Options options_;
};

}  // namespace voxaug
