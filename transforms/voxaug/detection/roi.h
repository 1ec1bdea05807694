/// @file
/// RoI align and RoI pool of features (N, C, H, W) or (N, C, D, H, W), in any floating type and
/// with any strides. K boxes give (K, C, *output_size), channels-last if the features are.
///
/// Boxes on the host are validated. Boxes on a GPU are not by default, since that needs a
/// synchronisation: a box that is not finite, or whose image index is invalid, gives NaN and no
/// gradient.

#pragma once

#include <utility>
#include <vector>

#include "voxaug/backend/context.h"

namespace voxaug {

/// Which axis of the features each coordinate of a box runs along.
enum class AxisOrder : std::uint8_t {
  kTorchvision,  ///< The first coordinate runs along the last axis.
  kArray,        ///< The first runs along the first spatial axis, as in MONAI.
};

constexpr auto spellings(AxisOrder /*tag*/) {
  return std::to_array<std::pair<std::string_view, AxisOrder>>(
      {{"torchvision", AxisOrder::kTorchvision}, {"array", AxisOrder::kArray}});
}

/// Boxes and the images that they belong to. A box is its low corner and then its high corner.
struct Rois {
  enum class Form : std::uint8_t { kIndexed, kPerImage, kCounted };

  /// Takes (K, 5) or (K, 7) rows, each with an image's index and then a box.
  static Rois indexed(Tensor rows) { return {.form = Form::kIndexed, .boxes = {std::move(rows)}}; }
  /// A (K_i, 4) or (K_i, 6) tensor for each image.
  static Rois per_image(std::vector<Tensor> boxes) {
    return {.form = Form::kPerImage, .boxes = std::move(boxes)};
  }
  /// Takes (K, 4) or (K, 6) boxes sorted by image, and N integers that say how many each image has.
  static Rois counted(Tensor boxes, Tensor counts) {
    return {.form = Form::kCounted, .boxes = {std::move(boxes)}, .counts = std::move(counts)};
  }

  Form form = Form::kPerImage;
  std::vector<Tensor> boxes;
  Tensor counts;
};

struct RoiAlignOptions {
  /// Bins along each spatial axis, in array order whatever `axis_order` is. One number serves all.
  Dims output_size;
  /// From the boxes' coordinates to cells of the features.
  double spatial_scale = 1;
  /// The number of samples along each axis of a bin. Zero or less means about one per feature cell.
  int sampling_ratio = -1;
  /// Whether cell i covers [i, i + 1), instead of being centred on i.
  bool aligned = false;
  AxisOrder axis_order = AxisOrder::kTorchvision;
  /// Waits for boxes that are on a GPU, to check them too.
  bool check_boxes = false;
};

struct RoiPoolOptions {
  /// Bins along each spatial axis, in array order whatever `axis_order` is. One number serves all.
  Dims output_size;
  /// From the boxes' coordinates to cells of the features.
  double spatial_scale = 1;
  /// If true, a box pools the cells that [low, high) touches. If false, both its corners are
  /// rounded and included.
  bool exclusive_end = false;
  AxisOrder axis_order = AxisOrder::kTorchvision;
  /// Waits for boxes that are on a GPU, to check them too.
  bool check_boxes = false;
};

struct RoiMaxima {
  Tensor values;
  /// The index of each maximum in its flattened feature map, or -1 for an empty bin. It is int32
  /// and channels-last.
  Tensor argmax;
};

/// The shape and memory layout of the features, which a backward pass needs.
struct FeatureLayout {
  Dims shape;
  bool channels_last = false;

  static FeatureLayout of(const Tensor& features);
};

/// RoI align: the mean of linearly interpolated samples in each bin of each box.
Tensor roi_align(const Tensor& features, const Rois& rois, const RoiAlignOptions& options,
                 Context& context);

/// RoI pool: the maximum in each bin of each box. NaN counts as the largest value, and an empty bin
/// gives 0.
Tensor roi_pool(const Tensor& features, const Rois& rois, const RoiPoolOptions& options,
                Context& context);
/// Like `roi_pool`, but also returns the `argmax` that `roi_pool_backward` needs.
RoiMaxima roi_pool_with_argmax(const Tensor& features, const Rois& rois,
                               const RoiPoolOptions& options, Context& context);

/// The gradient of `roi_align` with respect to the features, given the `gradient` of its output.
/// The result is deterministic, bit for bit.
Tensor roi_align_backward(const Tensor& gradient, const Rois& rois, const FeatureLayout& features,
                          const RoiAlignOptions& options, Context& context);
/// The gradient of `roi_pool` with respect to the features, given the `gradient` of its output. The
/// result is deterministic, bit for bit.
Tensor roi_pool_backward(const Tensor& gradient, const Tensor& argmax, const Rois& rois,
                         const FeatureLayout& features, const RoiPoolOptions& options,
                         Context& context);

class Queue;

namespace detail {

enum class RoiKind : std::uint8_t;

// Align and pool both take RoiAlignOptions here. For pooling, `aligned` means `exclusive_end`.

/// Launches at once if `wave` is null. Otherwise `*wave` is, on entry, the queue's wave from which
/// the features and boxes can be read, and on return the wave from which the result can be.
RoiMaxima queue_roi(RoiKind kind, const Tensor& features, const Rois& rois,
                    const RoiAlignOptions& options, bool with_argmax, int* wave, Queue& queue);

/// The backward pass of pooling if there is an `argmax`, and otherwise that of align.
Tensor roi_backward(const Tensor& gradient, const Tensor* argmax, const Rois& rois,
                    const FeatureLayout& features, const RoiAlignOptions& options,
                    Context& context);

}  // namespace detail
}  // namespace voxaug
