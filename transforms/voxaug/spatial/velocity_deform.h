#pragma once

#include "voxaug/spatial/elastic.h"

namespace voxaug {

class RandVelocityDeform final : public Elastic {
 public:
  static constexpr std::string_view kName = "RandVelocityDeform";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, deform by the flow of a smooth random velocity field,
        and by a random affine map. Such a flow does not fold tissue over itself, however strong
        it is. The image keeps its affine.)",
      .arguments = R"(
        spacing: between the points whose velocities are drawn, in voxels: for all axes or for
          each.
        magnitude_range: the two ends for the standard deviation of those velocities, in voxels.)",
      .shares = {detail::kRangeArguments, detail::kWarpArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .call = "img spatial_size mode padding_mode randomize",
      .example = R"({"spacing": 3, "magnitude_range": [0.5, 1]})"};

  struct Options {
    Keys keys;
    Each<double> spacing = 24.0;
    Each<double> magnitude_range = {0.0, 4.0};
    Sizes spatial_size = std::nullopt;
    double prob = 0.1;
    Ranges rotate_range = std::nullopt;
    Ranges shear_range = std::nullopt;
    Ranges translate_range = std::nullopt;
    Ranges scale_range = std::nullopt;
    Each<Interpolation> mode = Interpolation::kLinear;
    Each<Padding> padding_mode = Padding::kBorder;
    std::optional<Device> device;
    bool allow_missing_keys = false;
    bool millimetres = false;
    bool surroundings = false;
    VOXAUG_ARGUMENTS(1, keys, spacing, magnitude_range, spatial_size, prob, rotate_range,
                     shear_range, translate_range, scale_range, mode, padding_mode, device,
                     allow_missing_keys, millimetres, surroundings)
  };

  explicit RandVelocityDeform(const Options& options);

 private:
  std::optional<Deformation> draw(bool fired, const Dims& size, const Matrix& matrix,
                                  Run& run) const override;

  Each<double> spacing_;
};

}  // namespace voxaug
