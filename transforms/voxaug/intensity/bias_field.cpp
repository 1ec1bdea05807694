#include "voxaug/intensity/bias_field.h"

#include <numeric>

#include "voxaug/primitives/coarse_field.h"

namespace voxaug {
namespace {

/// Weighs coefficient k by the k-th polynomial, at `size` places from -1 to 1.
detail::AxisTaps legendre_taps(std::int64_t size, int degree) {
  detail::AxisTaps taps{.width = degree + 1};
  for (std::int64_t i = 0; i < size; ++i) {
    const double x =
        size > 1 ? (2 * static_cast<double>(i) / static_cast<double>(size - 1)) - 1 : -1;
    double previous = 0;
    double value = 1;
    for (int k = 0; k <= degree; ++k) {
      taps.index.push_back(k);
      taps.weight.push_back(value);
      previous = std::exchange(value, ((((2 * k) + 1) * x * value) - (k * previous)) / (k + 1));
    }
  }
  return taps;
}

}  // namespace

RandBiasField::RandBiasField(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      coefficients_(pair("coeff_range", options_.coeff_range)) {
  constexpr int kHighestDegree = 64;
  require_argument(options_.degree >= 1 && options_.degree <= kHighestDegree,
                   "degree must be 1 to ", kHighestDegree, ", got ", options_.degree);
}

RandomIntensity::Change RandBiasField::draw(Random& random, const Dims& shape, Run& run) const {
  const int rank = shape.size() - 1;
  detail::require(rank >= 2, "expected two or three spatial axes, got the shape ", shape);
  const Dims cube = Dims::filled(rank, options_.degree + 1);
  std::vector<float> coefficients(cube.product());
  for (std::int64_t i = 0; i < cube.product(); ++i) {
    const Dims degrees = unravel(i, cube);
    // In 2D, MONAI takes the lower triangle instead of the terms up to the degree.
    const bool takes_part = rank == 2 ? degrees[1] <= degrees[0]
                                      : std::accumulate(degrees.begin(), degrees.end(),
                                                        std::int64_t{0}) <= options_.degree;
    if (takes_part) coefficients[i] = static_cast<float>(coefficients_.draw(random));
  }
  run.note_draw("coefficients", coefficients);
  return [this, &run, cube, coefficients](Plan& plan) {
    detail::SeparableMap map{.blends = true};
    for (const std::int64_t size : plan.shape().without(0)) {
      map.axes.push_back(run.once(Device::cpu(), (size << 32) + options_.degree,
                                  [&] { return legendre_taps(size, options_.degree); }));
    }
    Plan field = detail::planned(coefficients, cube.with(0, 1), plan.device(), run);
    field.resample(run, std::move(map));
    field.apply(run, Plan::Op::kExp);
    const DType dtype = options_.dtype.value_or(plan.dtype());
    plan.cast(run, dtype == DType::kFloat64 ? dtype : DType::kFloat32);
    detail::multiply_by_field(plan, std::move(field), run);
    plan.cast(run, dtype);
  };
}

}  // namespace voxaug
