#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/padding.h"

namespace voxaug {

enum class PatchOrder : std::uint8_t { kLowestFirst, kHighestFirst, kRandom };

constexpr auto spellings(PatchOrder /*tag*/) {
  using enum PatchOrder;
  return std::to_array<Spelling<PatchOrder>>(
      {{"min", kLowestFirst}, {"max", kHighestFirst}, {"random", kRandom}});
}

class GridPatch : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "GridPatch";
  static constexpr Schema kSchema{
      .summary = R"(Cut the image into patches on a regular grid, and stack them on a new first
        axis. The metadata gets their starts as "location", and their "count". Choosing patches by
        their sums waits for a GPU.)",
      .arguments = R"(
        patch_size: in voxels, for each of the first spatial axes. Zero or less means the whole
          axis.
        offset: where the first patch starts on each axis, in voxels.
        num_patches: how many stay. Without a `threshold`, patches of `constant_values` make up
          for any that are missing.
        overlap: the share of a patch that the next one covers too, for all axes or for each.
        sort_fn: which stay: those with the lowest sums for "min", or the highest for "max".
          `RandGridPatch` has "random" too. None means the first.
        threshold: if given, only patches whose sum is below it stay.
        pad_mode: the `mode` of `SpatialPad` for patches that overhang. None leaves those out.)",
      .shares = {detail::kPadArguments},
      .call = "array",
      .example = R"({"patch_size": [3, 3]})"};

  struct Options {
    Keys keys;
    Sizes patch_size;
    std::optional<Each<int>> offset;
    std::optional<int> num_patches;
    Each<double> overlap = 0.0;
    std::optional<PatchOrder> sort_fn;
    std::optional<double> threshold;
    std::optional<PadMode> pad_mode;
    bool allow_missing_keys = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, patch_size, offset, num_patches, overlap, sort_fn, threshold,
                     pad_mode, allow_missing_keys, value, constant_values, end_values, stat_length)
  };

  explicit GridPatch(const Options& options);

  Inverse inverse_kind() const override { return Inverse::kMissing; }

 protected:
  template <class Given>
  GridPatch(std::string_view kind, const Given& given)
      : KeyedTransform(kind, given),
        options_{.patch_size = given.patch_size,
                 .num_patches = given.num_patches,
                 .overlap = given.overlap,
                 .sort_fn = given.sort_fn,
                 .threshold = given.threshold,
                 .pad_mode = given.pad_mode,
                 .constant_values = given.constant_values},
        padder_(name(), given, given.pad_mode.value_or(PadMode::kConstant)) {
    check_arguments();
  }

  /// The size of a patch on each of the axes that `patch_size` names.
  Dims patch_in(const Dims& shape) const;
  /// Cuts the patches. `offset` has an entry for each axis that `patch_size` names.
  void cut(Sample& sample, const Dims& offset, Run& run) const;

 private:
  void apply(Sample& sample, Run& run) const override;
  void check_arguments() const;
  std::vector<Dims> starts_in(const Dims& shape, const Dims& size, const Dims& offset) const;
  std::vector<int> chosen(std::vector<Plan> patches, Run& run) const;
  void cut(Image& image, const Dims& offset, Run& run) const;

  Options options_;
  detail::Padder padder_;
};

class RandGridPatch final : public GridPatch {
 public:
  static constexpr std::string_view kName = "RandGridPatch";
  static constexpr Schema kSchema{.summary = "`GridPatch` with a drawn offset.",
                                  .arguments = R"(
        min_offset: the least, for all axes or for each. None means 0.
        max_offset: the most. None means what whole patches leave of the axis.)",
                                  .shares = {GridPatch::kSchema.arguments, detail::kPadArguments},
                                  .traits = Schema::kDrawsByShape,
                                  .call = "array randomize",
                                  .example = R"({"patch_size": [3, 3]})"};

  struct Options {
    Keys keys;
    Sizes patch_size;
    std::optional<Each<int>> min_offset;
    std::optional<Each<int>> max_offset;
    std::optional<int> num_patches;
    Each<double> overlap = 0.0;
    std::optional<PatchOrder> sort_fn;
    std::optional<double> threshold;
    std::optional<PadMode> pad_mode;
    bool allow_missing_keys = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, patch_size, min_offset, max_offset, num_patches, overlap, sort_fn,
                     threshold, pad_mode, allow_missing_keys, value, constant_values, end_values,
                     stat_length)
  };

  explicit RandGridPatch(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Each<int> least_;
  std::optional<Each<int>> most_;
};

}  // namespace voxaug
