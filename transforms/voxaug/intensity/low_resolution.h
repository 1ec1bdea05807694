#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandSimulateLowResolution final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandSimulateLowResolution";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, resize down by a drawn factor and back up. Each key has
        its own draw, and the result is float32.)",
      .arguments = R"(
        downsample_mode, upsample_mode: the interpolation down, or back up, as `Resize`'s `mode`.
        zoom_range: the two ends between which the factor on each axis's length is drawn.
        align_corners: whether a linear or cubic mode keeps the outer voxels' centres in place.
        channel_prob: if given, each channel is resized with this probability and its own factor.
        spatial_axes: the axes that lose resolution. None means all.)",
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    double prob = 0.1;
    Interpolation downsample_mode = Interpolation::kNearest;
    Interpolation upsample_mode = Interpolation::kLinear;
    Each<double> zoom_range = {0.5, 1.0};
    bool align_corners = false;
    bool allow_missing_keys = false;
    std::optional<Device> device;
    std::optional<double> channel_prob;
    std::optional<Each<int>> spatial_axes;
    VOXAUG_ARGUMENTS(1, keys, prob, downsample_mode, upsample_mode, zoom_range, align_corners,
                     allow_missing_keys, device, channel_prob, spatial_axes)
  };

  explicit RandSimulateLowResolution(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  void degrade(Plan& plan, double zoom, Run& run) const;

  Options options_;
  Interval zooms_;
};

}  // namespace voxaug
