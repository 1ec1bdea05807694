#pragma once

#include "voxaug/intensity/by_channel.h"

namespace voxaug {
namespace detail {

inline constexpr std::string_view kWindowArguments = R"(
  center: the two ends between which the Gaussian's centre is drawn on each axis, where 0 is the
    first voxel and 1 lies just past the last.
  min_sigma, max_sigma: the ends between which each sigma is drawn, log-uniformly, as a share of
    the axis's length, for all axes or for each.)";

}  // namespace detail

/// The base of intensity changes whose local strength follows a random Gaussian, which is scaled to
/// span 0 to 1 within the image.
class LocalIntensity : public RandomByChannel {
 protected:
  template <class Options>
  LocalIntensity(std::string_view kind, const Options& options)
      : RandomByChannel(kind, options),
        centres_(pair("center", options.center)),
        min_sigma_(options.min_sigma),
        max_sigma_(options.max_sigma) {
    check_sigmas();
  }

  /// Creates that Gaussian on a device, as a plan of one channel.
  using Window = std::function<Plan(Device)>;
  Window draw_window(Random& random, const Dims& shape, Run& run) const;

 private:
  void check_sigmas() const;

  Interval centres_;
  Each<double> min_sigma_;
  Each<double> max_sigma_;
};

class RandBrightnessGradient final : public LocalIntensity {
 public:
  static constexpr std::string_view kName = "RandBrightnessGradient";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, add or subtract a wide Gaussian that is scaled to span
        0 to a drawn strength within the image, in float32.)",
      .arguments = R"(
        strength: the two ends between which it is drawn, in intensity units. Its sign is random.)",
      .shares = {detail::kWindowArguments, detail::kChannelArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape};

  struct Options {
    Keys keys;
    Each<double> strength = {1.0, 5.0};
    Each<double> center = {-0.5, 1.5};
    Each<double> min_sigma = 0.15;
    Each<double> max_sigma = 1.0;
    double channel_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, strength, center, min_sigma, max_sigma, channel_prob, prob,
                     allow_missing_keys)
  };

  explicit RandBrightnessGradient(const Options& options)
      : LocalIntensity(kName, options), strengths_(pair("strength", options.strength)) {}

 private:
  Change draw_channel(Random& random, const Dims& shape, Run& run) const override;

  Interval strengths_;
};

class RandLocalGamma final : public LocalIntensity {
 public:
  static constexpr std::string_view kName = "RandLocalGamma";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, blend the image with its `AdjustContrast`, in float32.
        The weight is a wide Gaussian that is scaled to span 0 to 1 within the image.)",
      .arguments = R"(
        low_gamma, high_gamma: two ends each, above 0. The exponent is drawn from either range, half
          of the time.)",
      .shares = {detail::kWindowArguments, detail::kChannelArguments},
      .traits = Schema::kGated | Schema::kDrawsByShape};

  struct Options {
    Keys keys;
    Each<double> low_gamma = {0.01, 0.8};
    Each<double> high_gamma = {1.5, 4.0};
    Each<double> center = {-0.5, 1.5};
    Each<double> min_sigma = 0.15;
    Each<double> max_sigma = 1.0;
    double channel_prob = 1;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, low_gamma, high_gamma, center, min_sigma, max_sigma, channel_prob,
                     prob, allow_missing_keys)
  };

  explicit RandLocalGamma(const Options& options);

 private:
  Change draw_channel(Random& random, const Dims& shape, Run& run) const override;

  std::array<Interval, 2> gammas_;
};

}  // namespace voxaug
