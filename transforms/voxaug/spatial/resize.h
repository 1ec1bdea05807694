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

/// The base of transforms that change the number of voxels while keeping the field of view.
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

/// Whether a size is for every axis, or for the longest with the others in proportion.
enum class SizeMode : std::uint8_t { kAll, kLongest };

constexpr auto spellings(SizeMode /*tag*/) {
  return std::to_array<Spelling<SizeMode>>(
      {{"all", SizeMode::kAll}, {"longest", SizeMode::kLongest}});
}

class Resize final : public Resizer {
 public:
  static constexpr std::string_view kName = "Resize";
  static constexpr Schema kSchema{
      .summary = "Resample to `spatial_size` over the same field of view.",
      .arguments = R"(
        spatial_size: in voxels. Zero or less keeps an axis. Further sizes add axes at the end.
        size_mode: "all", or "longest" for one size of the longest axis, the others in proportion.
        anti_aliasing: whether the axes that shrink are smoothed first.
        anti_aliasing_sigma: in voxels of the input, for all axes or for each, and in the dictionary
          form for each key. None means (old size / new size - 1) / 2.)",
      .shares = {detail::kResizeArguments},
      .traits = Schema::kInvertible,
      .call = "img mode align_corners anti_aliasing anti_aliasing_sigma dtype lazy",
      .example = R"({"spatial_size": 4, "anti_aliasing": true})"};

  struct Options {
    Keys keys;
    Sizes spatial_size;
    SizeMode size_mode = SizeMode::kAll;
    Each<Interpolation> mode = Interpolation::kArea;
    Each<std::optional<bool>> align_corners = std::nullopt;
    Each<bool> anti_aliasing = false;
    Each<std::optional<Each<double>>> anti_aliasing_sigma = std::nullopt;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    VOXAUG_ARGUMENTS(2, keys, spatial_size, size_mode, mode, align_corners, anti_aliasing,
                     anti_aliasing_sigma, dtype, allow_missing_keys, lazy)
  };

  explicit Resize(Options options);

  void invert(Image& image, const Record& record, Run& run) const override;

 private:
  void apply(Sample& sample, Run& run) const override;
  Dims target_size(const Dims& shape) const;
  void smooth(Image& image, const Dims& size, int k, Run& run) const;

  Options options_;
};

}  // namespace voxaug
