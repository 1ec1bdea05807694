#include "voxaug/intensity/random_convolution.h"

#include <cmath>

#include "voxaug/plan/filtering.h"
#include "voxaug/plan/formula.h"
#include "voxaug/plan/statistics.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

struct Layer {
  DenseKernel kernel;
  /// Empty for the last layer.
  std::vector<double> biases;
};

Statistics standardise(Plan& plan, Run& run) {
  Statistics values = Statistics::of(plan, run, {});
  plan.apply(run, Plan::Op::kSubtract, values(Statistic::kMean));
  plan.apply(run, Plan::Op::kDivide, values.if_varying(Statistic::kStd));
  return values;
}

void convolve(Plan& plan, const std::vector<Layer>& layers, double mix, Run& run) {
  static const Formula kLeakyRelu("y = x + bias; maximum(y, 0.01 * y)");
  const DType dtype = detail::with_fractions(plan.dtype());
  const Statistics given = standardise(plan, run);
  const Term original = plan.as_term(run);
  for (const auto& [kernel, biases] : layers) {
    filter(plan, kernel, Boundary::kEdge, run);
    if (!biases.empty()) plan.apply(run, kLeakyRelu, {{"bias", biases}});
  }
  standardise(plan, run);
  plan.apply(run, Plan::Op::kMultiply, 1 - mix);
  plan.apply(run, Plan::Op::kAdd, mix * original);
  standardise(plan, run);
  plan.apply(run, Plan::Op::kMultiply, given(Statistic::kStd));
  plan.apply(run, Plan::Op::kAdd, given(Statistic::kMean));
  plan.cast(run, dtype);
}

}  // namespace

RandConv::RandConv(Options options)
    : RandomIntensity(kName, options),
      options_(std::move(options)),
      mixes_(Interval::fixed_or_pair(name() + ": mix", options_.mix)) {
  constexpr int kLargest = 15;
  require_argument(!options_.kernel_sizes.empty(), "kernel_sizes cannot be empty");
  for (const int side : options_.kernel_sizes)
    require_argument(side % 2 == 1 && side <= kLargest, "kernel_sizes must be odd, from 1 to ",
                     kLargest, ", got ", side);
  for (const int count : {options_.layers, options_.hidden_channels})
    require_argument(count >= 1 && count <= kLargest,
                     "layers and hidden_channels must be from 1 to ", kLargest, ", got ", count);
  for (const double end : options_.mix) checked_probability(end, "mix");
}

RandomIntensity::Change RandConv::draw(Random& random, const Dims& shape, Run& run) const {
  detail::require(shape.size() >= 2 && shape.size() <= 4,
                  "expected channels and then one to three spatial axes, got the shape ", shape);
  std::vector<Layer> layers(options_.layers);
  std::int64_t inputs = shape[0];
  for (auto& [kernel, biases] : layers) {
    const bool is_last = &kernel == &layers.back().kernel;
    const std::int64_t outputs = is_last ? shape[0] : options_.hidden_channels;
    const int side = options_.kernel_sizes.values()[random.below(options_.kernel_sizes.size())];
    kernel = {.size = Dims::filled(shape.size() - 1, side), .channels = outputs};
    const std::int64_t fan_in = std::exchange(inputs, outputs) * kernel.size.product();
    kernel.weights.resize(outputs * fan_in);
    for (float& weight : kernel.weights)
      weight = static_cast<float>(random.normal() / std::sqrt(fan_in));
    biases.resize(is_last ? 0 : outputs);
    for (double& bias : biases) bias = random.normal();
    run.note_draw("weights", kernel.weights);
    run.note_draw("biases", biases);
  }
  const double mix = mixes_.draw(random);
  run.note_draw("mix", mix);
  return [=, &run](Plan& plan) {
    detail::require_channels(plan, shape[0]);
    convolve(plan, layers, mix, run);
  };
}

}  // namespace voxaug
