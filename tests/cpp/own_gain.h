#pragma once

#include "voxaug/pipeline/registry.h"

namespace voxaug {

/// A user's transform, with an argument whose name does not tell that it is an element type.
class Gain final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "Gain";
  static constexpr Schema kSchema{.summary = "Multiply by `gain`.",
                                  .arguments = R"(
        gain: the factor, which is not
          zero.
        stored_as: the element type of the result.
        guide (key): a key that it does not use.)",
                                  .traits = Schema::kInvertible,
                                  .array_order = "stored_as",
                                  .example = R"({"gain": 2})"};

  struct Options {
    Keys keys;
    double gain = 1;
    DType stored_as = DType::kFloat32;
    std::optional<std::string> guide;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(2, keys, gain, stored_as, guide, allow_missing_keys)
  };

  explicit Gain(Options options) : KeyedTransform(kName, options), options_(std::move(options)) {}

  void invert(Image& image, const Record& /*record*/, Run& run) const override {
    image.plan.apply(run, Plan::Op::kDivide, options_.gain);
  }
  Inverse inverse_kind() const override { return Inverse::kValues; }

 private:
  void apply(Sample& sample, Run& run) const override {
    for_each_image(sample, run, [&](Image& image, int) {
      image.plan.apply(run, Plan::Op::kMultiply, options_.gain);
      image.plan.cast(run, options_.stored_as);
      record(image, kName, image.spatial_shape(), [] { return Value::Dict{}; });
    });
  }

  Options options_;
};

}  // namespace voxaug
