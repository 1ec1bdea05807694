#include "voxaug/intensity/remap.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "voxaug/plan/parts.h"

namespace voxaug {
namespace {

void check_curve(const std::string& transform, int kernel_size, double slope) {
  constexpr int kWidest = 1 << 20;
  detail::require(kernel_size >= 1 && kernel_size <= kWidest, transform,
                  ": kernel_size must be from 1 to ", kWidest, ", got ", kernel_size);
  detail::require(std::isfinite(slope), transform, ": slope must be finite, got ", slope);
}

/// A new value for each of `levels`, which ascend.
std::vector<double> draw_curve(const std::vector<double>& levels, int kernel_size, double slope,
                               Random& random) {
  std::vector<double> sums(levels.size() + kernel_size);
  for (std::size_t i = 1; i < sums.size(); ++i)
    sums[i] = sums[i - 1] + levels[random.below(std::ssize(levels))];
  std::vector<double> curve(levels.size());
  for (std::size_t i = 0; i < curve.size(); ++i)
    curve[i] = ((sums[i + kernel_size] - sums[i]) / kernel_size) +
               (slope * static_cast<double>(i) / static_cast<double>(curve.size()));
  const auto [low, high] = std::ranges::minmax(curve);
  if (low == high) return levels;
  for (double& value : curve)
    value = std::lerp(levels.front(), levels.back(), (value - low) / (high - low));
  return curve;
}

void remap(Plan& plan, int kernel_size, double slope, Random& random, Run& run) {
  const DType dtype = plan.dtype();
  const Device device = plan.device();
  if (plan.shape().product() == 0) return;
  plan.cast(run, DType::kFloat64);
  plan.detach();
  const Tensor voxels = plan.read(run);
  const std::span values(voxels.data<double>(), voxels.size());
  std::vector<std::pair<double, double*>> sorted;
  sorted.reserve(values.size());
  for (double& value : values) {
    detail::require(std::isfinite(value), "it holds ", value, ", which has no place on a curve");
    sorted.emplace_back(value, &value);
  }
  std::ranges::sort(sorted, {}, &std::pair<double, double*>::first);
  std::vector<double> levels;
  for (const auto& [value, voxel] : sorted) {
    if (levels.empty() || value != levels.back()) levels.push_back(value);
  }
  const std::vector<double> curve = draw_curve(levels, kernel_size, slope, random);
  for (std::size_t level = 0; const auto& [value, voxel] : sorted)
    *voxel = curve[level += value != levels[level] ? 1 : 0];
  plan = Plan(voxels);
  plan.cast(run, dtype);
  plan.move_to(run, device);
}

}  // namespace

IntensityRemap::IntensityRemap(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  make_random();
  check_curve(name(), options_.kernel_size, options_.slope);
}

void IntensityRemap::apply(Sample& sample, Run& run) const {
  for_each_image(sample, run, [&](Image& image, int) {
    remap(image.plan, options_.kernel_size, options_.slope, draws()->own(), run);
  });
}

RandIntensityRemap::RandIntensityRemap(Options options)
    : KeyedTransform(kName, options), options_(std::move(options)) {
  make_gated(options_.prob);
  check_curve(name(), options_.kernel_size, options_.slope);
}

void RandIntensityRemap::apply(Sample& sample, Run& run) const {
  const bool fired = fires();
  const auto step = [&](Plan& plan, int /*channel*/) {
    const double slope = draws()->own().below(2) == 0 ? -options_.slope : options_.slope;
    run.note_draw("slope", slope);
    remap(plan, options_.kernel_size, slope, draws()->own(), run);
  };
  for_each_image(sample, run, [&](Image& image, int) {
    if (!fired) return;
    options_.channel_wise&& image.channels() > 1 ? for_each_channel(image.plan, run, step)
                                                 : step(image.plan, 0);
  });
}

}  // namespace voxaug
