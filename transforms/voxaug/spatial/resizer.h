#pragma once

#include "voxaug/spatial/resampler.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kResizeArguments = R"(
  mode: the interpolation, for all keys or for each. "nearest", "nearest-exact", "label" and 0 keep
    the element type. "area", "linear" (or "bilinear" or "trilinear"), "bicubic" (2D) and the spline
    orders 1 to 5 give float32.
  align_corners: whether the centres of the outer voxels stay in place, instead of their faces.
  dtype: the element type in which the image is resized. None means its own.)";

}  // namespace detail

/// A transform that changes the number of voxels over one field of view.
class Resizer : public Resampler {
 protected:
  template <class Options>
  Resizer(std::string_view name, const Options& options) : Resampler(name, options) {
    check_corners(options.mode);
  }

  /// Resizes the image of the k-th key, and returns the details for its record.
  Value::Dict resize(Image& image, const Dims& size, int k, Run& run) const;

  static void resize_back(Image& image, const Dims& size, const Value& details, Run& run);

 private:
  void check_corners(const Each<Interpolation>& modes) const;
};

}  // namespace voxaug
