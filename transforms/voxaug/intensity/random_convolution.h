#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandConv final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandConv";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, pass the image through convolutions with random
        weights. Shapes stay, while contrast and texture change. The image is standardised before,
        and gets its mean and deviation back after. Integers become float32.)",
      .arguments = R"(
        kernel_sizes: the odd sides from which each layer's is drawn, in voxels.
        layers: one gives the RandConv of Xu et al. With more, a random bias and a leaky ReLU lie
          between them, as in GIN, so that tissues can change their order.
        hidden_channels: between two layers.
        mix: the share of the result that is the image itself, or two ends between which it is
          drawn.)",
      .traits = Schema::kGated | Schema::kDrawsByShape,
      .example = R"({"layers": 2})"};

  struct Options {
    Keys keys;
    Each<int> kernel_sizes = {1, 3};
    int layers = 1;
    int hidden_channels = 2;
    Each<double> mix = {0.0, 1.0};
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, kernel_sizes, layers, hidden_channels, mix, prob, allow_missing_keys)
  };

  explicit RandConv(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  bool draws_by_shape() const override { return true; }

  Options options_;
  Interval mixes_;
};

}  // namespace voxaug
