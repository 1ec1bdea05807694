#pragma once

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug {

/// A number, or an array of them that is broadcast.
struct Numbers {
  /// Contiguous float32 on the host.
  Tensor values;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as literals.
  Numbers(double number = 0);
  Numbers(std::initializer_list<float> list);
  Numbers(const Tensor& array);
  // NOLINTEND(google-explicit-constructor)
};

void decode(const Value& value, Numbers& result);
Value encode(const Numbers& numbers);

class NormalizeIntensity final : public KeyedTransform {
 public:
  static constexpr std::string_view kName = "NormalizeIntensity";
  static constexpr Schema kSchema{
      .summary = "Subtract the mean and divide by the standard deviation, unless that is zero.",
      .arguments = R"(
        subtrahend: a number or an array to subtract instead, in intensity units.
        divisor: a number or an array to divide by instead. Zero counts as one.
        nonzero: whether zeros are left out of the statistics, and stay zeros.
        channel_wise: whether each channel has its own statistics, or its own entry of an array.)",
      .traits = Schema::kInvertible};

  struct Options {
    Keys keys;
    std::optional<Numbers> subtrahend;
    std::optional<Numbers> divisor;
    bool nonzero = false;
    bool channel_wise = false;
    std::optional<DType> dtype = DType::kFloat32;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, subtrahend, divisor, nonzero, channel_wise, dtype, allow_missing_keys)
  };

  explicit NormalizeIntensity(Options options);

  void invert(Image& image, const Record& record, Run& run) const override;
  Inverse inverse_kind() const override { return Inverse::kValues; }

 private:
  void apply(Sample& sample, Run& run) const override;
  /// One term, or one for each channel.
  std::vector<Term> terms_of(const Numbers& numbers, double scale, const Plan& plan,
                             Run& run) const;

  Options options_;
};

}  // namespace voxaug
