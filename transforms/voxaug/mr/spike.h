#pragma once

#include "voxaug/core/interval.h"
#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class KSpaceSpikeNoise final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "KSpaceSpikeNoise";
  static constexpr Schema kSchema{
      .summary = R"(Set the magnitude at points of k-space, which lays stripes over the image. The
        work is done in float32, and the type is kept.)",
      .arguments = R"(
        loc: an index into the spectrum after `fftshift`, or several. With one more number in
          front, a spike is in that channel alone.
        k_intensity: the logarithm of the new magnitude, one for each index. None means 2.5 times
          the mean logarithm of that channel's magnitudes.)",
      .example = R"({"loc": [1, 2, 3], "k_intensity": 9})"};

  struct Options {
    Keys keys;
    Each<Each<int>> loc;
    std::optional<Each<double>> k_intensity;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, loc, k_intensity, allow_missing_keys)
  };

  explicit KSpaceSpikeNoise(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  std::vector<std::vector<int>> places_;
  std::optional<Each<double>> levels_;
};

class RandKSpaceSpikeNoise final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandKSpaceSpikeNoise";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, apply `KSpaceSpikeNoise` with one drawn spike in each
        channel. Each key has its own draws.)",
      .arguments = R"(
        intensity_range: the two ends between which `k_intensity` is drawn, or two for each
          channel. None means 0.95 to 1.1 times its default.
        channel_wise: whether each channel has its own place.
        relative: whether the draw is instead the amplitude of the stripes, as a share of the
          channel's mean absolute value. This is TorchIO's intensity, and it suits images in any
          unit. Integers then become float32.)",
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .example = R"({"intensity_range": [8, 9]})"};

  struct Options {
    Keys keys;
    double prob = 0.1;
    std::optional<Each<Each<double>>> intensity_range;
    bool channel_wise = true;
    bool allow_missing_keys = false;
    bool relative = false;
    VOXAUG_ARGUMENTS(1, keys, prob, intensity_range, channel_wise, allow_missing_keys, relative)
  };

  explicit RandKSpaceSpikeNoise(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  void add_spikes(Plan& plan, Run& run) const;

  Options options_;
  std::vector<Interval> ranges_;
};

}  // namespace voxaug
