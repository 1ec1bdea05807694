#pragma once

#include "voxaug/plan/filtering.h"
#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

constexpr auto spellings(Gaussian /*tag*/) {
  using enum Gaussian;
  return std::to_array<Spelling<Gaussian>>({{"erf", kIntegrated},
                                            {"sampled", kSampled},
                                            {"scalespace", kScaleSpace},
                                            {"normalized", kNormalised}});
}

constexpr auto spellings(Boundary /*tag*/) {
  using enum Boundary;
  return std::to_array<Spelling<Boundary>>({{"zeros", kConstant},
                                            {"edge", kEdge},
                                            {"reflect", kReflect},
                                            {"symmetric", kSymmetric},
                                            {"wrap", kWrap},
                                            {"replicate", kEdge},
                                            {"circular", kWrap}});
}

class GaussianSmooth final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "GaussianSmooth";
  static constexpr Schema kSchema{
      .summary = "Smooth with a Gaussian that ends at four sigmas. The result is float32.",
      .arguments = R"(
        sigma: its standard deviation in voxels, for all axes or for each.
        approx: "erf" integrates over each voxel, "sampled" takes its centre, and "scalespace" is
          the discrete Gaussian. "normalized" is sampled out to three sigmas and adds up to one.
        padding_mode: "zeros", which darkens the edge, "edge", "reflect", "symmetric" or "wrap".)",
      .example = R"({"sigma": 1})"};

  struct Options {
    Keys keys;
    Each<double> sigma = 1.0;
    Gaussian approx = Gaussian::kIntegrated;
    bool allow_missing_keys = false;
    Boundary padding_mode = Boundary::kConstant;
    VOXAUG_ARGUMENTS(1, keys, sigma, approx, allow_missing_keys, padding_mode)
  };

  explicit GaussianSmooth(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RandGaussianSmooth final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandGaussianSmooth";
  static constexpr Schema kSchema{
      .summary = "With probability `prob`, apply `GaussianSmooth` with drawn sigmas.",
      .arguments = R"(
        sigma_x, sigma_y, sigma_z: the two ends between which it is drawn for that axis, in voxels.
        channel_prob: if given, each channel is smoothed with this probability, by its own draw.
        isotropic_sigma: whether one draw serves every axis, as the same place in each range.)",
      .shares = {GaussianSmooth::kSchema.arguments},
      .traits = Schema::kGated,
      .array_order = "sigma_x sigma_y sigma_z prob"};

  struct Options {
    Keys keys;
    Each<double> sigma_x = {0.25, 1.5};
    Each<double> sigma_y = {0.25, 1.5};
    Each<double> sigma_z = {0.25, 1.5};
    Gaussian approx = Gaussian::kIntegrated;
    double prob = 0.1;
    bool allow_missing_keys = false;
    Boundary padding_mode = Boundary::kConstant;
    std::optional<double> channel_prob;
    bool isotropic_sigma = false;
    VOXAUG_ARGUMENTS(1, keys, sigma_x, sigma_y, sigma_z, approx, prob, allow_missing_keys,
                     padding_mode, channel_prob, isotropic_sigma)
  };

  explicit RandGaussianSmooth(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;

  Options options_;
  std::array<Interval, 3> sigmas_;
};

class GaussianSharpen final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "GaussianSharpen";
  static constexpr Schema kSchema{
      .summary = R"(Give b + alpha (b - c) in float32, where b is the image smoothed by sigma1,
        and c is b smoothed by sigma2.)",
      .arguments = R"(
        sigma1, sigma2: in voxels, for all axes or for each.
        alpha: how strongly it sharpens.)",
      .shares = {GaussianSmooth::kSchema.arguments},
      .example = R"({"sigma1": 1})"};

  struct Options {
    Keys keys;
    Each<double> sigma1 = 3.0;
    Each<double> sigma2 = 1.0;
    double alpha = 30;
    Gaussian approx = Gaussian::kIntegrated;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, sigma1, sigma2, alpha, approx, allow_missing_keys)
  };

  explicit GaussianSharpen(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

class RandGaussianSharpen final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandGaussianSharpen";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, give b + alpha (b - c), where b is the image smoothed
        by sigma1, and c is b smoothed by sigma2.)",
      .arguments = R"(
        sigma1_x, sigma1_y, sigma1_z: the two ends between which it is drawn, in voxels.
        sigma2_x, sigma2_y, sigma2_z: two ends in voxels, or one with the drawn sigma1 as the other.
        alpha: the two ends between which it is drawn.)",
      .shares = {GaussianSmooth::kSchema.arguments},
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    Each<double> sigma1_x = {0.5, 1.0};
    Each<double> sigma1_y = {0.5, 1.0};
    Each<double> sigma1_z = {0.5, 1.0};
    Each<double> sigma2_x = 0.5;
    Each<double> sigma2_y = 0.5;
    Each<double> sigma2_z = 0.5;
    Each<double> alpha = {10.0, 30.0};
    Gaussian approx = Gaussian::kIntegrated;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, sigma1_x, sigma1_y, sigma1_z, sigma2_x, sigma2_y, sigma2_z, alpha,
                     approx, prob, allow_missing_keys)
  };

  explicit RandGaussianSharpen(const Options& options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;

  std::array<Interval, 3> first_sigmas_;
  std::array<Each<double>, 3> second_sigmas_;
  Interval alphas_;
  Gaussian kind_;
};

}  // namespace voxaug
