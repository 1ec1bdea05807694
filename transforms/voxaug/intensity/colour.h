#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandColorJitter final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandColorJitter";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, change the brightness, contrast, saturation and hue
        of an RGB or grey image by drawn amounts, in a random order, as torchvision's
        `ColorJitter` does. The type is kept.)",
      .arguments = R"(
        brightness, contrast, saturation: the two ends between which its factor is drawn, or one
          number x for 1 - x, but at least 0, to 1 + x.
        hue: the two ends between which the share of a full turn is drawn, or x for -x..x, up to
          0.5.
        max_value: that of white. None means 1 for a floating type, and the highest value of an
          integer of 8 or 16 bits.)",
      .traits = Schema::kGated,
      .example =
          R"({"keys": "colour", "brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.2})"};

  struct Options {
    Keys keys;
    Each<double> brightness = 0.0;
    Each<double> contrast = 0.0;
    Each<double> saturation = 0.0;
    Each<double> hue = 0.0;
    double prob = 0.1;
    std::optional<double> max_value;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, brightness, contrast, saturation, hue, prob, max_value,
                     allow_missing_keys)
  };

  explicit RandColorJitter(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  /// The ranges, in the order of the arguments. An empty one changes nothing.
  std::array<std::optional<Interval>, 4> ranges_;
  std::optional<double> white_;
};

class RandStainJitter final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "RandStainJitter";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, change how strongly an RGB image of tissue is
        stained, as Tellez et al. do. The optical densities are split into three stains, and the
        amount of each is scaled and shifted. The type is kept.)",
      .arguments = R"(
        scale: the two ends between which f is drawn, or x for -x..x. A stain is multiplied by 1 +
          f.
        shift: likewise for what is added to it, in natural logarithms of the light that passes.
        stains: the optical density of red, green and blue for each. The default is Ruifrok and
          Johnston's haematoxylin, eosin and DAB.)",
      .shares = {RandColorJitter::kSchema.arguments},
      .traits = Schema::kGated,
      .example = R"({"keys": "colour"})"};

  struct Options {
    Keys keys;
    Each<double> scale = 0.05;
    Each<double> shift = 0.05;
    std::vector<std::vector<double>> stains = {
        {0.65, 0.70, 0.29}, {0.07, 0.99, 0.11}, {0.27, 0.57, 0.78}};
    double prob = 0.1;
    std::optional<double> max_value;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, scale, shift, stains, prob, max_value, allow_missing_keys)
  };

  explicit RandStainJitter(const Options& options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Interval scales_;
  Interval shifts_;
  /// From the amounts of the stains to optical densities, and back.
  Affine to_densities_;
  Affine to_stains_;
  std::optional<double> white_;
};

}  // namespace voxaug
