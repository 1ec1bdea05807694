// The arguments and the draws that MONAI's smooth fields share.

#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/run.h"
#include "voxaug/primitives/coarse_field.h"

namespace voxaug::detail {

inline constexpr std::string_view kFieldArguments = R"(
  spatial_size: of the field, in voxels. None means that of the drawn values.
  rand_size: how many values are drawn along each axis.
  pad: how many values that change nothing lie around those.
  mode, field_mode: how the values are enlarged, as in `Resize`: for all keys or for each.
  align_corners: whether the outer values lie on the outer voxels' centres, in a linear mode.)";

class FieldDraws {
 public:
  template <class Options>
  FieldDraws(const std::string& transform, const Options& options, Interval range)
      : size_(options.spatial_size),
        drawn_(options.rand_size),
        pad_(options.pad),
        align_corners_(options.align_corners.value_or(false)),
        range_(range.sorted()) {
    check(transform);
  }

  int rank() const { return drawn_.size(); }
  /// The spatial size of the upsampled field.
  Dims size() const { return size_.value_or(padded()); }

  /// Draws the coarse values, and pads them with `neutral`.
  std::vector<float> draw(int channels, float neutral, Random& random) const;
  SmoothField enlarge(const std::vector<float>& values, Interpolation mode, Queue& queue) const;

 private:
  void check(const std::string& transform) const;
  Dims padded() const;

  std::optional<Dims> size_;
  Dims drawn_;
  int pad_;
  bool align_corners_;
  Interval range_;
};

}  // namespace voxaug::detail
