#pragma once

#include "voxaug/spatial/resampler.h"

namespace voxaug {

class Resample final : public Resampler {
 public:
  static constexpr std::string_view kName = "Resample";
  static constexpr Schema kSchema{
      .summary = R"(Read the image at the coordinates that a grid gives. As in MONAI, the image
        keeps its affine.)",
      .arguments = R"(
        grid_key (key): a channel of coordinates for each axis, in the spatial shape of the
          result. Further channels are not used.
        norm_coords: whether they are in voxels from the middle of the image. Otherwise they run
          from -1 to 1, or from 0 in voxels for a spline.
        dtype: changes nothing, since the coordinates are read as float32.)",
      .shares = {detail::kWarpArguments}};

  struct Options {
    Keys keys;
    std::string grid_key = "grid";
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    bool norm_coords = true;
    std::optional<Device> device;
    Each<bool> align_corners = false;
    Each<std::optional<DType>> dtype = DType::kFloat64;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, grid_key, mode, padding_mode, norm_coords, device, align_corners,
                     dtype, allow_missing_keys)
  };

  explicit Resample(const Options& options)
      : Resampler(kName, options), grid_key_(options.grid_key), from_middle_(options.norm_coords) {
    pair_voxels();
  }

  Inverse inverse_kind() const override { return Inverse::kMissing; }
  std::vector<std::string> inputs() const override { return keys_and({grid_key_}); }

 private:
  void apply(Sample& sample, Run& run) const override;

  std::string grid_key_;
  bool from_middle_;
};

}  // namespace voxaug
