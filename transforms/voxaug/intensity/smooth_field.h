#pragma once

#include "voxaug/pipeline/keyed_transform.h"
#include "voxaug/primitives/field_draws.h"

namespace voxaug {

/// The base of transforms that, with probability `prob`, change intensities by a smooth random
/// field. All keys share the field.
class SmoothFieldIntensity : public KeyedTransform {
 protected:
  template <class Options>
  SmoothFieldIntensity(std::string_view kind, const Options& options, bool always_draws)
      : KeyedTransform(kind, options),
        field_(name(), options,
               Interval::pair(name() + ": gamma", options.gamma.is_single()
                                                      ? Each{0.5, options.gamma[0]}
                                                      : options.gamma)),
        modes_(options.mode),
        device_(options.device),
        always_draws_(always_draws && is_dictionary_form()) {
    make_gated(options.prob, /*helpers=*/1);
    require_one_per_key("mode", modes_);
  }

  /// Applies `field`, which has one channel, to `plan`, which has a floating-point type.
  virtual void change(Plan& plan, Plan field, Run& run) const = 0;

 private:
  void apply(Sample& sample, Run& run) const final;

  detail::FieldDraws field_;
  Each<Interpolation> modes_;
  std::optional<Device> device_;
  /// Whether MONAI draws a field even if the step is skipped.
  bool always_draws_;
};

class RandSmoothFieldAdjustContrast final : public SmoothFieldIntensity {
 public:
  static constexpr std::string_view kName = "RandSmoothFieldAdjustContrast";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, apply `AdjustContrast` with a gamma that varies
        smoothly over the image. Integers become float32.)",
      .arguments = R"(
        gamma: the two ends between which the field's values are drawn, or one number x for
          0.5..x.)",
      .shares = {detail::kFieldArguments},
      .traits = Schema::kGated,
      .example = R"({"spatial_size": [7, 6, 5], "rand_size": [3, 2, 2]})"};

  struct Options {
    Keys keys;
    std::optional<Dims> spatial_size;
    Dims rand_size;
    int pad = 0;
    Each<Interpolation> mode = Interpolation::kArea;
    std::optional<bool> align_corners;
    double prob = 0.1;
    Each<double> gamma = {0.5, 4.5};
    std::optional<Device> device;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, spatial_size, rand_size, pad, mode, align_corners, prob, gamma,
                     device, allow_missing_keys)
  };

  explicit RandSmoothFieldAdjustContrast(const Options& options)
      : SmoothFieldIntensity(kName, options, /*always_draws=*/false) {}

 private:
  void change(Plan& plan, Plan field, Run& run) const override;
};

class RandSmoothFieldAdjustIntensity final : public SmoothFieldIntensity {
 public:
  static constexpr std::string_view kName = "RandSmoothFieldAdjustIntensity";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, multiply by a smooth random field. Integers become
        float32.)",
      .arguments = R"(
        gamma: the two ends between which the field's values are drawn, or one number x for
          0.5..x.)",
      .shares = {detail::kFieldArguments},
      .traits = Schema::kGated,
      .example = R"({"spatial_size": [7, 6, 5], "rand_size": [3, 2, 2]})"};

  struct Options {
    Keys keys;
    std::optional<Dims> spatial_size;
    Dims rand_size;
    int pad = 0;
    Each<Interpolation> mode = Interpolation::kArea;
    std::optional<bool> align_corners;
    double prob = 0.1;
    Each<double> gamma = {0.1, 1.0};
    std::optional<Device> device;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(3, keys, spatial_size, rand_size, pad, mode, align_corners, prob, gamma,
                     device, allow_missing_keys)
  };

  explicit RandSmoothFieldAdjustIntensity(const Options& options)
      : SmoothFieldIntensity(kName, options, /*always_draws=*/true) {}

 private:
  void change(Plan& plan, Plan field, Run& run) const override;
};

}  // namespace voxaug
