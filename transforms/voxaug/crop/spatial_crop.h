#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/cropping.h"

namespace voxaug {

/// Crops to a fixed region, given by centre and size, by start and end, or by slices. The region is
/// cut off at the image's edge, and axes that it does not cover stay whole.
class SpatialCrop final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "SpatialCrop";

  /// Fractions are dropped.
  using Coordinates = std::optional<Each<double>>;
  /// Start, stop and perhaps a step of 1, as in Python: negative counts from the end.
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

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  detail::Region region_in(const Dims& shape) const;

  std::vector<Slice> slices_;
};

}  // namespace voxaug
