#pragma once

#include "voxaug/spatial/resizer.h"

namespace voxaug {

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
