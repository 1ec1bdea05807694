#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// To the nearest whole number, and from a tie to the even one.
enum class Rounding : std::uint8_t { kToEven };

constexpr auto spellings(Rounding /*tag*/) {
  return std::to_array<Spelling<Rounding>>({{"torchrounding", Rounding::kToEven}});
}

/// Turns scores into classes: arg-max, one-hot, threshold and rounding, in that order.
class AsDiscrete final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "AsDiscrete";

  struct Options {
    Keys keys;
    Each<bool> argmax = false;
    /// The number of classes. A value that is none of them is an error. On a GPU, where that would
    /// take a wait, its voxel becomes NaN and draws a warning, if the result can hold NaN. A
    /// fraction is dropped, with a warning.
    Each<std::optional<int>> to_onehot = std::nullopt;
    /// Values from here on become 1, and others 0.
    Each<std::optional<double>> threshold = std::nullopt;
    Each<std::optional<Rounding>> rounding = std::nullopt;
    bool allow_missing_keys = false;
    /// The axis of the channels.
    int dim = 0;
    /// Whether that axis stays after the arg-max.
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
