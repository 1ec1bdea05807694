#pragma once

#include "voxaug/primitives/random_intensity.h"

namespace voxaug {

class RandBiasField final : public RandomIntensity {
 public:
  static constexpr std::string_view kName = "RandBiasField";
  static constexpr Schema kSchema{
      .summary = R"(With probability `prob`, multiply by exp(p), where p is a random sum of Legendre
        polynomials of the position.)",
      .arguments = R"(
        degree: the highest degree of the polynomials, from 1.
        coeff_range: the two ends between which each coefficient is drawn.)",
      .traits = Schema::kGated};

  struct Options {
    Keys keys;
    int degree = 3;
    Each<double> coeff_range = {0.0, 0.1};
    std::optional<DType> dtype = DType::kFloat32;
    double prob = 0.1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, degree, coeff_range, dtype, prob, allow_missing_keys)
  };

  explicit RandBiasField(Options options);

 private:
  Change draw(Random& random, const Dims& shape, Run& run) const override;
  bool draws_by_shape() const override { return true; }

  Options options_;
  Interval coefficients_;
};

}  // namespace voxaug
