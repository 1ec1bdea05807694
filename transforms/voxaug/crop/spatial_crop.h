#pragma once

#include "voxaug/crop/crop.h"

namespace voxaug {

class SpatialCrop final : public detail::Crop {
 public:
  static constexpr std::string_view kName = "SpatialCrop";
  static constexpr Schema kSchema{
      .summary = R"(Crop to a fixed region, cut off at the image's edge. Give its centre and size,
        or its start and end, or slices. Axes that it does not cover stay whole. In Python's
        dictionary form, a string names a key that holds the coordinates.)",
      .arguments = R"(
        roi_center, roi_size: in voxels, for all axes or for each.
        roi_start: the first voxel on each axis.
        roi_end: the voxel after the last on each axis.
        roi_slices: a slice for each axis, in voxels, with a step of 1.)",
      .traits = Schema::kInvertible,
      .example = R"({"roi_start": 1, "roi_end": 4})"};

  /// Voxel coordinates. Any fractions are dropped.
  using Coordinates = std::optional<Each<double>>;
  /// A Python slice: start, stop and an optional step, which must be 1. Negative numbers count from
  /// the end.
  using Slice = std::vector<std::optional<std::int64_t>>;

  struct Options {
    Keys keys;
    Coordinates roi_center;
    Coordinates roi_size;
    Coordinates roi_start;
    Coordinates roi_end;
    std::optional<std::vector<Slice>> roi_slices;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(1, keys, roi_center, roi_size, roi_start, roi_end, roi_slices,
                     allow_missing_keys, lazy)
  };

  explicit SpatialCrop(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;
  detail::Region region_in(const Dims& shape) const;

  std::vector<Slice> slices_;
};

}  // namespace voxaug
