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

/// A transform that resamples, with a mode and a padding for each key.
class Resampler : public KeyedTransform {
 public:
  /// Resamples by the opposite of the recorded map.
  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  /// Takes whichever of `padding_mode`, `align_corners`, `dtype` and `device` the options have.
  template <class Options>
  Resampler(std::string_view name, const Options& options)
      : KeyedTransform(name, options), modes_(options.mode) {
    if constexpr (requires { paddings_ = options.padding_mode; }) paddings_ = options.padding_mode;
    // This is a bool or an optional one, for all keys or for each. A Value holds any of those.
    if constexpr (requires { options.align_corners; })
      detail::decode(detail::encode(options.align_corners), align_corners_);
    if constexpr (requires { options.dtype; }) dtypes_ = options.dtype;
    if constexpr (requires { options.device; }) device_ = options.device;
    check_arguments();
  }

  /// For the k-th key, after what an enclosing lazy chain overrides.
  Sampler sampler(int k, const Run& run) const;
  std::optional<bool> align_corners(int k) const { return align_corners_[k]; }
  std::optional<DType> dtype(int k) const { return dtypes_[k]; }
  /// The k-th `dtype` as the precision of coordinates, which decides ties.
  DType precision(int k) const;

  /// `for_each_image`, on `device` if one was given. Throws if surroundings are wanted and lost.
  template <class Visitor>
  void for_each_source(Sample& sample, Run& run, Visitor visit) const {
    for_each_item(sample, [&](Item& item, int k) { visit(prepare(as_image(item), run), k); });
  }

  /// Warns of a bare array, for a step that needs the affine.
  void needs_geometry() { needs_geometry_ = true; }

  /// Resamples and leaves the record of `step`, from which `invert` finds the way back.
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

/// A transform that resamples on a grid that is given in the world.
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
