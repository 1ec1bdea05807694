#pragma once

#include "voxaug/primitives/padding.h"
#include "voxaug/spatial/resize.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kZoomArguments = R"(
  zoom: the factor, for all axes or for each. Above one it enlarges.
  min_zoom, max_zoom: the ends between which the factor is drawn. One number gives all axes one
    draw. Of two numbers in 3D, the first is for the first two axes and the second for the last.
  keep_size: whether the result is cropped or padded back to the input's size.
  padding_mode: the `mode` of `SpatialPad` for `keep_size`, for all keys or for each.)";

}  // namespace detail

class Zoom : public Resizer {
 public:
  static constexpr std::string_view kName = "Zoom";
  static constexpr Schema kSchema{
      .summary = "Resize an axis of n voxels to floor(n * zoom).",
      .shares = {detail::kZoomArguments, detail::kResizeArguments, detail::kPadArguments},
      .traits = Schema::kInvertible,
      .call = "img mode padding_mode align_corners dtype lazy",
      .example = R"({"zoom": 1.4})"};

  struct Options {
    Keys keys;
    Each<double> zoom;
    Each<Interpolation> mode = Interpolation::kArea;
    Each<PadMode> padding_mode = PadMode::kEdge;
    Each<std::optional<bool>> align_corners = std::nullopt;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool keep_size = true;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(2, keys, zoom, mode, padding_mode, align_corners, dtype, keep_size,
                     allow_missing_keys, lazy, value, constant_values, end_values, stat_length)
  };

  explicit Zoom(const Options& options);

  void invert(Image& image, const Record& record, Run& run) const override;

 protected:
  template <class AnyOptions>
  Zoom(std::string_view kind, const AnyOptions& options)
      : Resizer(kind, options),
        padder_(name(), options, options.padding_mode),
        keeps_size_(options.keep_size) {
    require_one_per_key("padding_mode", options.padding_mode);
  }

  void apply(Sample& sample, Run& run) const override;
  void zoom(Image& image, const Each<double>& factors, int k, Run& run) const;
  void check_factors(std::string_view argument, const Each<double>& factors) const;

 private:
  detail::Padder padder_;
  bool keeps_size_;
  Each<double> factors_;
};

class RandZoom : public Zoom {
 public:
  static constexpr std::string_view kName = "RandZoom";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `Zoom` with drawn factors.",
      .shares = {detail::kZoomArguments, detail::kResizeArguments, detail::kPadArguments},
      .traits = Schema::kGated | Schema::kInvertible,
      .call = "img mode padding_mode align_corners dtype randomize lazy",
      .example = R"({"min_zoom": 1.2, "max_zoom": 1.6})"};

  struct Options {
    Keys keys;
    double prob = 0.1;
    Each<double> min_zoom = 0.9;
    Each<double> max_zoom = 1.1;
    Each<Interpolation> mode = Interpolation::kArea;
    Each<PadMode> padding_mode = PadMode::kEdge;
    Each<std::optional<bool>> align_corners = std::nullopt;
    Each<std::optional<DType>> dtype = DType::kFloat32;
    bool keep_size = true;
    bool allow_missing_keys = false;
    std::optional<bool> lazy = false;
    std::optional<double> value;
    std::optional<double> constant_values;
    std::optional<double> end_values;
    std::optional<int> stat_length;
    VOXAUG_ARGUMENTS(1, keys, prob, min_zoom, max_zoom, mode, padding_mode, align_corners, dtype,
                     keep_size, allow_missing_keys, lazy, value, constant_values, end_values,
                     stat_length)
  };

  explicit RandZoom(const Options& options) : RandZoom(kName, options) {}

 protected:
  template <class AnyOptions>
  RandZoom(std::string_view kind, const AnyOptions& options)
      : Zoom(kind, options), lowest_(options.min_zoom), highest_(options.max_zoom) {
    make_gated(options.prob);
    check_ranges();
  }

  /// Draws the zoom factors. Empty if the step is skipped this time.
  std::optional<Each<double>> draw_factors(int rank) const;

 private:
  void check_ranges() const;
  void apply(Sample& sample, Run& run) const override;

  Each<double> lowest_;
  Each<double> highest_;
};

}  // namespace voxaug
