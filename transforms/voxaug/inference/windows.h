#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "voxaug/core/arguments.h"
#include "voxaug/plan/plan.h"

namespace voxaug {

/// Takes C-ordered windows, (N, C, *roi_size), and gives their scores, (N, K, *roi_size), of any
/// strides. On a GPU both are used in the order of the context's stream. The scores are read
/// before the next call, so they may lie in the same memory each time.
using Network = std::function<Tensor(const Tensor& windows)>;

enum class Weighting : std::uint8_t { kConstant, kGaussian };

constexpr auto spellings(Weighting /*tag*/) {
  return std::to_array<Spelling<Weighting>>(
      {{"constant", Weighting::kConstant}, {"gaussian", Weighting::kGaussian}});
}

/// How windows cover an image. Arguments that have a value for each axis count the network's axes.
struct WindowOptions {
  /// In voxels. Zero or less means the whole axis.
  Sizes roi_size;
  /// The share of a window that the next one covers too, from 0 to below 1.
  Each<double> overlap = 0.5;
  /// How many windows the network gets at a time.
  int batch_size = 1;
  Weighting weighting = Weighting::kGaussian;
  /// The Gaussian's sigma, as a share of the window. No weight falls below 0.001.
  Each<double> sigma_scale = 0.125;
  /// What fills a window that is larger than the image.
  Boundary boundary = Boundary::kConstant;
  double fill = 0;
  /// The scores are the mean over every combination of flips along these axes.
  std::vector<int> mirror_axes;
  /// For a 2D network on a volume: the spatial axis along which its slices follow each other.
  std::optional<int> slice_axis;

  /// In place of `overlap`: where the windows start on each axis, ascending.
  std::vector<std::vector<std::int64_t>> starts;
  /// In place of `weighting`: a weight for each voxel of a window.
  std::optional<Tensor> weights;
  /// float32, float16 or bfloat16.
  DType sum_type = DType::kFloat32;
  /// By default the image's.
  std::optional<Device> sum_device;
  /// The spatial axis along which the windows advance last, and slabs are finished. By default that
  /// which holds the most windows, so that a slab is smallest.
  std::optional<int> sweep_axis;

  /// Called after each batch, with the number of windows done and of all.
  std::function<void(std::int64_t, std::int64_t)> progress;
};

namespace detail {

/// The windows over one spatial shape, in the order in which they are added up. On the axis of
/// slices they have the length 1.
class Windows {
 public:
  Windows(const Dims& image, const WindowOptions& options);

  std::int64_t count() const { return counts_.product(); }
  const Dims& shape() const { return shape_; }
  int sweep_axis() const { return sweep_axis_; }
  /// The spatial axis for one of the network's.
  int image_axis(int axis) const { return axis >= slice_axis_ ? axis + 1 : axis; }

  /// Negative on an axis that is shorter than the window.
  Dims start(std::int64_t number) const;
  Plan cut(Plan image, std::int64_t number, Queue& queue) const;

  /// Of a window's shape, in float32 but rounded to the type of the sums.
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
