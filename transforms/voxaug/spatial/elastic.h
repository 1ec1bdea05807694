#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/spatial/affine_ranges.h"
#include "voxaug/spatial/resampler.h"

namespace voxaug {

/// The base of the elastic deformations. With probability `prob`, it deforms an image by a smooth
/// random field and then by a random affine map. As in MONAI, the image keeps its affine, and
/// nothing is added to its history.
class Elastic : public Resampler {
 public:
  Inverse inverse_kind() const override { return Inverse::kMissing; }

 protected:
  static constexpr int kAnyRank = 0;

  template <class Options>
  Elastic(std::string_view kind, const Options& options, int rank, int helpers)
      : Resampler(kind, options),
        ranges_(name(), options),
        magnitudes_(Interval::pair(name() + ": magnitude_range", options.magnitude_range)),
        size_(options.spatial_size),
        rank_(rank),
        in_millimetres_(options.millimetres) {
    make_gated(options.prob, helpers);
    if (in_millimetres_) needs_geometry();
    pair_voxels();
  }

  /// Samples the source at `centred * position + gain * field`, measured from the source's centre.
  /// `bend` creates the field and its gain on a device.
  struct Deformation {
    Affine centred;
    std::function<detail::Regrid::Bend(Device)> bend;
  };

  /// Converts drawn affine parameters into a map in voxels.
  using Matrix = std::function<Affine(const detail::AffineParameters&)>;
  /// Draws the deformation. It is called with `fired` false only where MONAI draws random numbers
  /// even though the transform is skipped.
  virtual std::optional<Deformation> draw(bool fired, const Dims& size, const Matrix& matrix,
                                          Run& run) const = 0;

  const detail::AffineRanges& ranges() const { return ranges_; }
  const Interval& magnitudes() const { return magnitudes_; }

 private:
  void apply(Sample& sample, Run& run) const final;

  detail::AffineRanges ranges_;
  Interval magnitudes_;
  Sizes size_;
  int rank_;
  bool in_millimetres_;
};

class Rand2DElastic final : public Elastic {
 public:
  static constexpr std::string_view kName = "Rand2DElastic";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, deform by a bicubic field through randomly moved
        control points, and by a random affine map. As in MONAI, the image keeps its affine.)",
      .arguments = R"(
        spacing: between control points, in pixels, for both axes or for each.
        magnitude_range: the two ends for the standard deviation of their moves, in pixels.)",
      .shares = {detail::kRangeArguments, detail::kWarpArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .array_order =
          "spacing magnitude_range prob rotate_range shear_range translate_range scale_range",
      .call = "img spatial_size mode padding_mode randomize",
      .example = R"({"keys": "slice", "spacing": 3, "magnitude_range": [1, 2]})"};

  struct Options {
    Keys keys;
    Each<double> spacing;
    Each<double> magnitude_range;
    Sizes spatial_size = std::nullopt;
    double prob = 0.1;
    Ranges rotate_range = std::nullopt;
    Ranges shear_range = std::nullopt;
    Ranges translate_range = std::nullopt;
    Ranges scale_range = std::nullopt;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kReflection;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    bool millimetres = false;
    bool surroundings = false;
    VOXAUG_ARGUMENTS(3, keys, spacing, magnitude_range, spatial_size, prob, rotate_range,
                     shear_range, translate_range, scale_range, mode, padding_mode, device,
                     allow_missing_keys, millimetres, surroundings)
  };

  explicit Rand2DElastic(const Options& options);

 private:
  std::optional<Deformation> draw(bool fired, const Dims& size, const Matrix& matrix,
                                  Run& run) const override;
  Tensor draw_control_points(const Dims& size, Run& run) const;

  Each<double> spacing_;
};

class Rand3DElastic final : public Elastic {
 public:
  static constexpr std::string_view kName = "Rand3DElastic";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, deform by uniform noise from -1 to 1 that is smoothed
        and scaled, and by a random affine map. As in MONAI, the image keeps its affine.)",
      .arguments = R"(
        sigma_range: the two ends between which the sigma of the smoothing is drawn, in voxels.
        magnitude_range: the two ends between which the scale of the noise is drawn, in voxels.)",
      .shares = {detail::kRangeArguments, detail::kWarpArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .array_order =
          "sigma_range magnitude_range prob rotate_range shear_range translate_range scale_range",
      .call = "img spatial_size mode padding_mode randomize",
      .example = R"({"sigma_range": [1, 2], "magnitude_range": [3, 4]})"};

  struct Options {
    Keys keys;
    Each<double> sigma_range;
    Each<double> magnitude_range;
    Sizes spatial_size = std::nullopt;
    double prob = 0.1;
    Ranges rotate_range = std::nullopt;
    Ranges shear_range = std::nullopt;
    Ranges translate_range = std::nullopt;
    Ranges scale_range = std::nullopt;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kReflection;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    bool millimetres = false;
    bool surroundings = false;
    VOXAUG_ARGUMENTS(3, keys, sigma_range, magnitude_range, spatial_size, prob, rotate_range,
                     shear_range, translate_range, scale_range, mode, padding_mode, device,
                     allow_missing_keys, millimetres, surroundings)
  };

  explicit Rand3DElastic(const Options& options);

 private:
  std::optional<Deformation> draw(bool fired, const Dims& size, const Matrix& matrix,
                                  Run& run) const override;

  Interval sigmas_;
};

}  // namespace voxaug
