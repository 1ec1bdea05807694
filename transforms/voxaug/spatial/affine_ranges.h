#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/run.h"
#include "voxaug/primitives/matrices.h"

namespace voxaug {

/// A range for each parameter in turn: two ends, or one number x for -x to x. An entry that is
/// `std::nullopt` is skipped.
using Ranges = Each<std::optional<Each<double>>>;

namespace detail {

inline constexpr std::string_view kRangeArguments = R"(
  rotate_range: in radians, for each angle in turn: two ends, or one number x for -x..x. There is
    one angle in 2D, and up to three in 3D.
  shear_range: for each entry off the diagonal, row by row: two ends, or x for -x..x.
  translate_range: in voxels (in mm with `millimetres`), for each axis: two ends, or x for -x..x.
  scale_range: for each axis in turn: two ends, or x for -x..x. The scale is one plus the draw, and
    above one it shrinks the image.
  spatial_size: of the result, in voxels, whether or not the transform is applied. None, zero or
    less keeps an axis.)";

/// The ranges that the parameters of a random affine map are drawn from.
class AffineRanges {
 public:
  template <class Options>
  AffineRanges(const std::string& transform, const Options& options)
      : rotate_(intervals(transform + ": rotate_range", options.rotate_range)),
        scale_(intervals(transform + ": scale_range", options.scale_range)) {
    if constexpr (requires { options.shear_range; }) {
      shear_ = intervals(transform + ": shear_range", options.shear_range);
      translate_ = intervals(transform + ": translate_range", options.translate_range);
    }
  }

  /// Each scale is 1 plus the value drawn. With `one_scale`, one random number places all the
  /// scales within their ranges.
  AffineParameters draw(Random& random, bool one_scale = false) const;

 private:
  static std::vector<Interval> intervals(const std::string& argument, const Ranges& ranges);

  std::vector<Interval> rotate_;
  std::vector<Interval> shear_;
  std::vector<Interval> translate_;
  std::vector<Interval> scale_;
};

/// Reports the `drawn` parameters through `Run::note_draw`. `rank` is the number of spatial axes.
void note_parameters(const AffineParameters& drawn, int rank, Run& run);

}  // namespace detail
}  // namespace voxaug
