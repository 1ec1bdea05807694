#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandGaussianNoise final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandGaussianNoise";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, add normal noise, the same to all keys. The values are
        MONAI's only after `voxaug.set_exact_fields(True)`.)",
      .arguments = R"(
        mean: of the noise, in intensity units.
        std: its standard deviation, in intensity units.
        sample_std: whether the standard deviation is drawn from 0..`std` instead.)",
      .traits = Schema::kGated,
      .call = "img mean randomize"};

  struct Options {
    Keys keys;
    double prob = 0.1;
    double mean = 0;
    double std = 0.1;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    bool sample_std = true;
    VOXAUG_ARGUMENTS(1, keys, prob, mean, std, dtype, allow_missing_keys, sample_std)
  };

  explicit RandGaussianNoise(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  bool draws_by_shape() const override { return true; }

  Options options_;
};

class RandRicianNoise final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandRicianNoise";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, give sqrt((value + a)^2 + b^2) for normal noises a and
        b, as in a magnitude MR image. Each key has its own draw.)",
      .arguments = R"(
        channel_wise: whether each channel has its own draw, and may have its own `mean` and `std`.
        relative: whether `std` is a multiple of the image's own standard deviation.)",
      .shares = {RandGaussianNoise::kSchema.arguments},
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    double prob = 0.1;
    Each<double> mean = 0.0;
    Each<double> std = 1.0;
    bool channel_wise = false;
    bool relative = false;
    bool sample_std = true;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, prob, mean, std, channel_wise, relative, sample_std, dtype,
                     allow_missing_keys)
  };

  explicit RandRicianNoise(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  void add_noise(Plan& plan, int channel, Random& random, Run& run) const;

  Options options_;
};

}  // namespace voxaug
