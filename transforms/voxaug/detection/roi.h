#pragma once

// RoI align and RoI pool of features (N, C, H, W) or (N, C, D, H, W), in any floating type and
// with any strides. K boxes give (K, C, *output_size), channels-last if the features are.
//
// Boxes on the host are checked. Boxes on a GPU are not, since that takes a wait: one that is not
// finite, or that names no image, gives NaN and no gradient.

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

  /// (K, 5) or (K, 7): the number of an image, and then a box.
  static Rois indexed(Tensor rows) { return {.form = Form::kIndexed, .boxes = {std::move(rows)}}; }
  /// A (K_i, 4) or (K_i, 6) tensor for each image.
  static Rois per_image(std::vector<Tensor> boxes) {
    return {.form = Form::kPerImage, .boxes = std::move(boxes)};
  }
  /// (K, 4) or (K, 6), image by image, and (N) integers that say how many each has.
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
  /// Samples along each axis of a bin. Zero or less means about one a cell.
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
  /// Pools the cells that [low, high) touches. Otherwise both corners are rounded and included.
  bool exclusive_end = false;
  AxisOrder axis_order = AxisOrder::kTorchvision;
  /// Waits for boxes that are on a GPU, to check them too.
  bool check_boxes = false;
};

struct RoiMaxima {
  Tensor values;
  /// int32 and channels-last: the place of each value in its flattened map, or -1 in an empty bin.
  Tensor argmax;
};

/// What a backward pass has to know of the features.
struct FeatureLayout {
  Dims shape;
  bool channels_last = false;

  static FeatureLayout of(const Tensor& features);
};

/// The mean of linearly interpolated samples in each bin of each box.
Tensor roi_align(const Tensor& features, const Rois& rois, const RoiAlignOptions& options,
                 Context& context);

/// The maximum in each bin of each box. NaN is above every number, and an empty bin gives 0.
Tensor roi_pool(const Tensor& features, const Rois& rois, const RoiPoolOptions& options,
                Context& context);
RoiMaxima roi_pool_with_argmax(const Tensor& features, const Rois& rois,
                               const RoiPoolOptions& options, Context& context);

// The gradient of the features from that of the output. Both repeat bit for bit.

Tensor roi_align_backward(const Tensor& gradient, const Rois& rois, const FeatureLayout& features,
                          const RoiAlignOptions& options, Context& context);
Tensor roi_pool_backward(const Tensor& gradient, const Tensor& argmax, const Rois& rois,
                         const FeatureLayout& features, const RoiPoolOptions& options,
                         Context& context);

class Queue;

namespace detail {

enum class RoiKind : std::uint8_t;

// Both kinds take the options of align. To pooling, `aligned` means `exclusive_end`.

/// Launches at once unless there is a `wave`, from which the features and boxes can be read. That
/// then becomes the wave from which the result can be.
RoiMaxima queue_roi(RoiKind kind, const Tensor& features, const Rois& rois,
                    const RoiAlignOptions& options, bool with_argmax, int* wave, Queue& queue);

/// The backward pass of pooling if there is an `argmax`, and otherwise that of align.
Tensor roi_backward(const Tensor& gradient, const Tensor* argmax, const Rois& rois,
                    const FeatureLayout& features, const RoiAlignOptions& options,
                    Context& context);

}  // namespace detail
}  // namespace voxaug
