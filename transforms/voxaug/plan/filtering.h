#pragma once

#include <optional>
#include <vector>

#include "voxaug/plan/plan.h"

namespace voxaug {

/// An odd number of weights. None leaves an axis alone.
using Weights = std::vector<float>;

/// Correlates each channel with one kernel along each spatial axis. The result is float32.
void filter(Plan& plan, std::span<const Weights> kernels, Boundary boundary, Queue& queue);

/// A kernel that need not be separable. Its sides are odd, and its weights are in C order.
struct DenseKernel {
  Dims size;
  /// For each channel of the result and each of the source in turn, or else one kernel that each
  /// channel gets on its own.
  std::vector<float> weights;
  /// Of the result, if it mixes those of the source.
  std::optional<std::int64_t> channels;
};

/// Correlates with such a kernel. The result is float32.
void filter(Plan& plan, const DenseKernel& kernel, Boundary boundary, Queue& queue);

inline constexpr int kLargestMedian = 15;

/// Gives each voxel the median of a `box` around it, in float32. Along an even side the box reaches
/// further back, and of an even count it takes the upper median.
void median_filter(Plan& plan, const Dims& box, Boundary boundary, Queue& queue);

/// How a Gaussian becomes weights.
enum class Gaussian : std::uint8_t {
  kIntegrated,  ///< Its integral over each voxel.
  kSampled,
  kScaleSpace,  ///< The discrete Gaussian, whose variance is exactly sigma squared.
  kNormalised,  ///< Sampled out to three sigmas, and scaled to add up to one.
};

/// The weights out to `reach` sigmas.
Weights gaussian_weights(double sigma, Gaussian kind = Gaussian::kIntegrated, double reach = 4);

/// The filter that turns voxels into the coefficients of the B-spline through them.
Weights spline_prefilter(int order);

}  // namespace voxaug
