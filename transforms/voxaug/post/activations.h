#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

class Activations final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Activations";
  static constexpr Schema kSchema{
      .summary = "Turn scores into probabilities. Types that are not floating become float32.",
      .arguments = R"(
        sigmoid: whether to apply the logistic function, for all keys or for each.
        softmax: whether to apply a softmax, for all keys or for each.
        dim: the axis of the softmax.
        other (python): a function of yours, applied afterwards in float32.)",
      .array_order = "sigmoid softmax other",
      .dictionary_order = "keys sigmoid softmax other",
      .example = R"({"softmax": true})"};

  struct Options {
    Keys keys;
    Each<bool> sigmoid = false;
    Each<bool> softmax = false;
    bool allow_missing_keys = false;
    int dim = 0;
    VOXAUG_ARGUMENTS(1, keys, sigmoid, softmax, allow_missing_keys, dim)
  };

  explicit Activations(Options options);

 private:
  void apply(Sample& sample, Run& run) const override;

  Options options_;
};

}  // namespace voxaug
