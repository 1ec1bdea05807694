#include "voxaug/plan/filtering.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "voxaug/kernels/correlate.h"
#include "voxaug/kernels/filter.h"
#include "voxaug/kernels/median.h"
#include "voxaug/plan/queue.h"

namespace voxaug {
namespace {

/// Builds a symmetric kernel from `half`, which runs from the centre outwards.
Weights mirrored(const std::vector<double>& half, double divisor = 1) {
  const auto radius = std::ssize(half) - 1;
  Weights weights;
  weights.reserve((2 * radius) + 1);
  for (auto i = -radius; i <= radius; ++i)
    weights.push_back(static_cast<float>(half[std::abs(i)] / divisor));
  return weights;
}

double sum_of_both_halves(const std::vector<double>& half) {
  return (2 * std::accumulate(half.begin(), half.end(), 0.0)) - half[0];
}

/// exp(-t) I_k(t), from the ratios of neighbouring Bessel functions and from their sum, which is 1.
Weights scale_space_weights(double sigma, int radius) {
  std::vector<double> half((3 * radius) + 20, 1);
  double ratio = 0;
  for (auto k = std::ssize(half) - 1; k > 0; --k)
    half[k] = ratio = 1 / ((2 * static_cast<double>(k) / (sigma * sigma)) + ratio);
  std::partial_sum(half.begin(), half.end(), half.begin(), std::multiplies{});
  const double total = sum_of_both_halves(half);
  half.resize(radius + 1);
  return mirrored(half, total);
}

std::vector<double> spline_poles(int order) {
  using std::sqrt;
  if (order <= 3) return {order == 2 ? sqrt(8.0) - 3 : std::numbers::sqrt3 - 2};
  if (order == 4)
    return {sqrt(664 - sqrt(438976.0)) + sqrt(304.0) - 19,
            sqrt(664 + sqrt(438976.0)) - sqrt(304.0) - 19};
  return {sqrt(67.5 - sqrt(4436.25)) + sqrt(26.25) - 6.5,
          sqrt(67.5 + sqrt(4436.25)) - sqrt(26.25) - 6.5};
}

}  // namespace

void filter(Plan& plan, std::span<const Weights> kernels, Boundary boundary, Queue& queue) {
  const Dims shape = plan.shape();
  const int absent = detail::kJobRank - shape.size();
  detail::require(absent >= 0 && std::ssize(kernels) == shape.size() - 1, kernels.size(),
                  " kernels do not fit the shape ", shape);
  plan.cast(queue, DType::kFloat32);
  if (shape.product() == 0 || std::ranges::all_of(kernels, &Weights::empty)) return;

  const auto [source, ready] = plan.make_contiguous(queue);
  const Tensor target = queue.intermediate(source.device(), shape, DType::kFloat32);
  detail::FilterJob job{
      .source = source.data<float>(), .target = target.data<float>(), .boundary = boundary};
  job.shape[0] = static_cast<int>(shape[0]);
  for (int axis = 0; axis < std::ssize(kernels); ++axis) {
    job.shape.at(1 + absent + axis) = static_cast<int>(shape[1 + axis]);
    job.kernels.at(absent + axis) = {.weights = queue.upload(source.device(), kernels[axis]),
                                     .radius = static_cast<int>(kernels[axis].size() / 2)};
  }
  plan = Plan(target,
              queue.push(ready, source.device(), job, {.reads = {source}, .writes = {target}}));
  ++queue.tally().flushes;
}

void filter(Plan& plan, const DenseKernel& kernel, Boundary boundary, Queue& queue) {
  Dims shape = plan.shape();
  const std::int64_t inputs = kernel.channels ? shape[0] : 1;
  const Dims box = kernel.size.with(0, inputs);
  detail::require(shape.size() > 1 && shape.size() <= detail::kJobRank &&
                      box.size() == shape.size() &&
                      std::ssize(kernel.weights) == kernel.channels.value_or(1) * box.product(),
                  "a kernel of the size ", kernel.size, " does not fit the shape ", shape);
  shape[0] = kernel.channels.value_or(shape[0]);
  if (plan.shape().product() == 0) {
    plan = Plan::filled(queue, plan.device(), shape, DType::kFloat32);
    return;
  }
  Dims radii = kernel.size;
  for (std::int64_t& radius : radii) radius /= 2;
  plan.cast(queue, DType::kFloat32);
  plan.pad(queue, radii, radii, boundary, 0);
  const auto [source, ready] = plan.make_contiguous(queue);
  const Tensor target = queue.intermediate(source.device(), shape, DType::kFloat32);

  detail::CorrelateJob job;
  std::copy_backward(shape.begin() + 1, shape.end(), job.shape.end());
  std::copy_backward(source.strides().begin() + 1, source.strides().end() - 1, job.strides.end());
  int done = ready;
  for (std::int64_t channel = 0; channel < shape[0]; ++channel) {
    std::vector<detail::CorrelateJob::Tap> taps;
    for (std::int64_t i = 0; i < box.product(); ++i) {
      const float weight = kernel.weights[(kernel.channels ? channel * box.product() : 0) + i];
      const Dims place = unravel(i, box);
      if (weight == 0) continue;
      taps.push_back({std::inner_product(place.begin(), place.end(), source.strides().begin(),
                                         std::int64_t{0}),
                      weight});
    }
    const Tensor written = target.select(0, channel);
    job.source = source.select(0, kernel.channels ? 0 : channel).data<float>();
    job.target = written.data<float>();
    job.taps = queue.upload(source.device(), taps);
    job.tap_count = static_cast<int>(taps.size());
    done = queue.push(ready, source.device(), job, {.reads = {source}, .writes = {written}});
  }
  plan = Plan(target, done);
  ++queue.tally().flushes;
}

void median_filter(Plan& plan, const Dims& box, Boundary boundary, Queue& queue) {
  const Dims shape = plan.shape();
  detail::require(shape.size() <= detail::kJobRank && box.size() == shape.size() - 1, "the box ",
                  box, " does not fit the shape ", shape);
  Dims before;
  Dims after;
  for (const std::int64_t side : box) {
    detail::require(side >= 1 && side <= kLargestMedian, "a median's box needs sides from 1 to ",
                    kLargestMedian, ", got ", box);
    before.push_back(side / 2);
    after.push_back((side - 1) / 2);
  }
  plan.cast(queue, DType::kFloat32);
  if (shape.product() == 0 || box.product() == 1) return;

  plan.pad(queue, before, after, boundary, 0);
  const auto [source, ready] = plan.make_contiguous(queue);
  const Tensor target = queue.intermediate(source.device(), shape, DType::kFloat32);
  detail::MedianJob job{
      .source = source.data<float>(), .target = target.data<float>(), .channels = shape[0]};
  std::copy_backward(shape.begin() + 1, shape.end(), job.shape.end());
  std::ranges::copy_backward(box, job.box.end());
  plan = Plan(target,
              queue.push(ready, source.device(), job, {.reads = {source}, .writes = {target}}));
  ++queue.tally().flushes;
}

Weights gaussian_weights(double sigma, Gaussian kind, double reach) {
  constexpr double kWidest = 10'000;
  detail::require(sigma >= 0 && sigma <= kWidest, "sigma must be 0 to ", kWidest, ", got ", sigma);
  sigma = static_cast<float>(sigma);
  if (sigma == 0) return {};
  const bool normalised = kind == Gaussian::kNormalised;
  const int radius =
      static_cast<int>(normalised ? (3 * sigma) + 0.25 : std::max(sigma * reach, 0.5) + 0.5);
  if (kind == Gaussian::kScaleSpace) return scale_space_weights(sigma, radius);

  const double width = std::numbers::sqrt2 * sigma;
  std::vector<double> half(radius + 1);
  for (int i = 0; i <= radius; ++i) {
    half[i] = kind == Gaussian::kIntegrated
                  ? (std::erf((i + 0.5) / width) - std::erf((i - 0.5) / width)) / 2
                  : std::exp(-(i / width) * (i / width)) * std::numbers::inv_sqrtpi / width;
  }
  return mirrored(half, normalised ? sum_of_both_halves(half) : 1);
}

Weights spline_prefilter(int order) {
  // Each pole z contributes a multiple of z^|k|, which is truncated below float32's precision.
  const std::vector<double> poles = spline_poles(order);
  const auto radius = static_cast<int>(std::log(1e-8) / std::log(-poles[0])) + 1;
  std::vector<double> half(radius + 1);
  for (int k = 0; k <= radius; ++k) {
    const int others = poles.size() > 1 ? radius : 0;
    for (int j = -others; j <= others; ++j)
      half[k] += std::pow(poles.front(), std::abs(k - j)) * std::pow(poles.back(), std::abs(j));
  }
  return mirrored(half, sum_of_both_halves(half));
}

}  // namespace voxaug
