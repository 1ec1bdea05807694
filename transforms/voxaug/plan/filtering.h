#pragma once

#include <optional>
#include <vector>

#include "voxaug/plan/plan.h"

namespace voxaug {

/// A 1D filter kernel with an odd number of weights. An empty kernel leaves its axis unchanged.
using Weights = std::vector<float>;

/// Correlates each channel with one kernel along each spatial axis. The result is float32.
void filter(Plan& plan, std::span<const Weights> kernels, Boundary boundary, Queue& queue);

/// A kernel that need not be separable. Its sides are odd, and its weights are in C order.
struct DenseKernel {
  Dims size;
  /// If `channels` is set, one kernel for each (output channel, input channel), in that order.
  /// Otherwise a single kernel, which filters each channel separately.
  std::vector<float> weights;
  /// The number of output channels, if the kernel mixes the input channels.
  std::optional<std::int64_t> channels;
};

/// Correlates the plan with a dense kernel. The result is float32.
void filter(Plan& plan, const DenseKernel& kernel, Boundary boundary, Queue& queue);

inline constexpr int kLargestMedian = 15;

/// Gives each voxel the median of a `box` around it, in float32. A box with an even side reaches
/// one voxel further towards index 0. An even number of values gives the upper median.
void median_filter(Plan& plan, const Dims& box, Boundary boundary, Queue& queue);

/// How a Gaussian is discretised into filter weights.
enum class Gaussian : std::uint8_t {
  kIntegrated,  ///< Its integral over each voxel.
  kSampled,
  kScaleSpace,  ///< The discrete Gaussian, whose variance is exactly sigma squared.
  kNormalised,  ///< Sampled out to three sigmas, and scaled to add up to one.
};

/// The weights of a Gaussian filter, truncated at `reach` sigmas.
Weights gaussian_weights(double sigma, Gaussian kind = Gaussian::kIntegrated, double reach = 4);

/// The filter that turns voxels into the coefficients of the B-spline through them.
Weights spline_prefilter(int order);

}  // namespace voxaug
