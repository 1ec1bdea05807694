#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "voxaug/core/arguments.h"
#include "voxaug/plan/plan.h"

namespace voxaug {

/// Your network. It takes C-ordered windows, (N, C, *roi_size), and returns their scores, (N, K,
/// *roi_size), with any strides. On a GPU, both tensors are accessed in the order of the context's
/// stream. The scores are read before the next call, so each call may reuse their memory.
using Network = std::function<Tensor(const Tensor& windows)>;

/// How the voxels of a window are weighted where windows overlap.
enum class Weighting : std::uint8_t { kConstant, kGaussian };

constexpr auto spellings(Weighting /*tag*/) {
  return std::to_array<Spelling<Weighting>>(
      {{"constant", Weighting::kConstant}, {"gaussian", Weighting::kGaussian}});
}

/// The options of sliding-window inference. An option with a value for each axis refers to the
/// network's spatial axes.
struct WindowOptions {
  /// The size of a window, in voxels. Zero or less means the whole axis.
  Sizes roi_size;
  /// The fraction by which neighbouring windows overlap, from 0 to below 1.
  Each<double> overlap = 0.5;
  /// How many windows the network gets at a time.
  int batch_size = 1;
  Weighting weighting = Weighting::kGaussian;
  /// The Gaussian's sigma, as a fraction of the window's size. No weight falls below 0.001.
  Each<double> sigma_scale = 0.125;
  /// The padding mode, and the constant for it, where a window is larger than the image.
  Boundary boundary = Boundary::kConstant;
  double fill = 0;
  /// Test-time mirroring: the scores are averaged over every combination of flips along these axes.
  std::vector<int> mirror_axes;
  /// For a 2D network on a volume: the spatial axis along which its slices follow each other.
  std::optional<int> slice_axis;

  /// In place of `overlap`: where the windows start on each axis, ascending.
  std::vector<std::vector<std::int64_t>> starts;
  /// In place of `weighting`: a weight for each voxel of a window.
  std::optional<Tensor> weights;
  /// The type in which the scores are summed: float32, float16 or bfloat16.
  DType sum_type = DType::kFloat32;
  /// The device on which the scores are summed. By default the image's.
  std::optional<Device> sum_device;
  /// The spatial axis along which the windows advance most slowly, so that the result is finished
  /// slab by slab along it. By default the axis with the most windows, which gives the smallest
  /// slabs.
  std::optional<int> sweep_axis;

  /// Called after each batch with the number of windows done so far, and their total number.
  std::function<void(std::int64_t, std::int64_t)> progress;
};

namespace detail {

/// The windows over one spatial shape, in the order in which they are summed. They have length 1
/// along `slice_axis`.
class Windows {
 public:
  Windows(const Dims& image, const WindowOptions& options);

  std::int64_t count() const { return counts_.product(); }
  const Dims& shape() const { return shape_; }
  int sweep_axis() const { return sweep_axis_; }
  /// The image's spatial axis that corresponds to the network's `axis`.
  int image_axis(int axis) const { return axis >= slice_axis_ ? axis + 1 : axis; }

  /// The first voxel of window `number`. It is negative on an axis that is shorter than the window.
  Dims start(std::int64_t number) const;
  Plan cut(Plan image, std::int64_t number, Queue& queue) const;

  /// The weight of each voxel of a window, in float32 but rounded to `sum_type`.
  Tensor weights(Device device, Queue& queue) const;

 private:
  Tensor gaussian() const;

  WindowOptions options_;
  int slice_axis_;
  int sweep_axis_ = 0;
  Dims shape_;
  Dims counts_;
  std::vector<std::vector<std::int64_t>> starts_;
};

}  // namespace detail
}  // namespace voxaug
