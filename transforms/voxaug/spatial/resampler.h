#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/sampling.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kWarpArguments = R"(
  spatial_size: of the result, in voxels. None, zero or less keeps an axis.
  mode: the interpolation, for all keys or for each. "nearest", "label" and 0 keep the element type;
    "label" blends each class linearly and takes the strongest. "bilinear", "bicubic" (2D) and the
    spline orders 1 to 5 give float32.
  padding_mode: what lies beyond the edge, for all keys or for each: "zeros", "border",
    "reflection", or a mode of `scipy.ndimage`.
  align_corners: whether the image ends at the centres of its outer voxels, instead of their faces.
  dtype: float32 or float64: the precision of the coordinates, which decides a tie between two
    nearest voxels. None means float64.
  rotate_order: the axis of each angle: capitals for moving axes, and small letters for fixed ones.
  millimetres: whether the affine map is in mm instead of voxels, so that a rotation does not shear
    thick slices.
  surroundings: whether a patch that was cropped earlier in the same `Compose` is filled from the
    volume around it, instead of by `padding_mode`.)";

}  // namespace detail

/// The base of transforms that resample, with an interpolation mode and a padding mode for each
/// key.
class Resampler : public KeyedTransform {
 public:
  /// Resamples by the inverse of the recorded map.
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  /// Takes whichever of `padding_mode`, `align_corners`, `dtype` and `device` the options have.
  template <class Options>
  Resampler(std::string_view name, const Options& options)
      : KeyedTransform(name, options), modes_(options.mode) {
    if constexpr (requires { paddings_ = options.padding_mode; }) paddings_ = options.padding_mode;
    // The type of `align_corners` varies between options, so it is converted through a Value.
    if constexpr (requires { options.align_corners; })
      detail::decode(detail::encode(options.align_corners), align_corners_);
    if constexpr (requires { options.dtype; }) dtypes_ = options.dtype;
    if constexpr (requires { options.device; }) device_ = options.device;
    check_arguments();
  }

  /// The sampler for the k-th key, with the `overrides` of an enclosing lazy Compose applied.
  Sampler sampler(int k, const Run& run) const;
  std::optional<bool> align_corners(int k) const { return align_corners_[k]; }
  std::optional<DType> dtype(int k) const { return dtypes_[k]; }
  /// The precision of coordinates for the k-th key, from `dtype`. It decides ties between two
  /// nearest voxels.
  DType precision(int k) const;

  /// Like `for_each_image`, but first moves each image to `device` if one was given. Throws if
  /// `surroundings` is set and there is no earlier crop to read around.
  template <class Visitor>
  void for_each_source(Sample& sample, Run& run, Visitor visit) const {
    for_each_item(sample, [&](Item& item, int k) { visit(prepare(as_image(item), run), k); });
  }

  /// Declares that the step needs the affine, so that it warns about a bare array, which has none.
  void needs_geometry() { needs_geometry_ = true; }

  /// Resamples, and adds a record named `step` to the history for `invert`.
  void resample(Image& image, std::string_view step, detail::Regrid regrid, Run& run) const;

  static Value::Dict describe(const Sampler& sampler);
  static Sampler recorded_sampler(const Value& details);

 private:
  void check_arguments() const;
  Image& prepare(Image& image, Run& run) const;

  Each<Interpolation> modes_;
  Each<Padding> paddings_ = Padding::kBorder;
  Each<std::optional<bool>> align_corners_ = std::nullopt;
  Each<std::optional<DType>> dtypes_ = std::nullopt;
  std::optional<Device> device_;
  bool needs_geometry_ = false;
};

/// The base of transforms that resample onto a grid given in world coordinates.
class GridResampler : public Resampler {
 public:
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class Options>
  GridResampler(std::string_view name, const Options& options) : Resampler(name, options) {
    take_any_grids();
  }

  void resample_on(Image& image, const Grid& target, std::string_view step, int k, Run& run) const;
};

}  // namespace voxaug
