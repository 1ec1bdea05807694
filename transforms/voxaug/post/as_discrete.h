#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// How AsDiscrete rounds: to the nearest integer, with ties to even.
enum class Rounding : std::uint8_t { kToEven };

constexpr auto spellings(Rounding /*tag*/) {
  return std::to_array<Spelling<Rounding>>({{"torchrounding", Rounding::kToEven}});
}

class AsDiscrete final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "AsDiscrete";
  static constexpr Schema kSchema{
      .summary = R"(Turn scores into classes: arg-max, one-hot, threshold and rounding, in that
        order. Each of the four is one value for all keys, or one for each.)",
      .arguments = R"(
        argmax: whether to take the number of the highest channel. The first of equal scores wins.
        to_onehot: the number of classes. A value that is none of them is an error. On a GPU, where
          that would take a wait, its voxel becomes NaN and draws a warning, if the result can hold
          NaN. A fraction is dropped, with a warning.
        threshold: values at or above it become 1, and others 0.
        rounding: "torchrounding" rounds to the nearest whole number, and a tie to the even one.
        dim: the axis of the channels.
        keepdim: whether that axis stays after the arg-max.
        dtype: the element type of the result.)",
      .call = "img argmax to_onehot threshold rounding",
      .example = R"({"argmax": true})"};

  struct Options {
    Keys keys;
    Each<bool> argmax = false;
    Each<std::optional<int>> to_onehot = std::nullopt;
    Each<std::optional<double>> threshold = std::nullopt;
    Each<std::optional<Rounding>> rounding = std::nullopt;
    bool allow_missing_keys = false;
    int dim = 0;
    bool keepdim = true;
    DType dtype = DType::kFloat32;
    VOXAUG_ARGUMENTS(1, keys, argmax, to_onehot, threshold, rounding, allow_missing_keys, dim,
                     keepdim, dtype)
  };

  explicit AsDiscrete(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;
  void discretise(Plan& plan, int k, Run& run) const;

  Options options_;
};

}  // namespace voxaug
