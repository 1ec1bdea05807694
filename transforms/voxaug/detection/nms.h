#pragma once

#include "voxaug/backend/context.h"
#include "voxaug/detection/nms_input.h"

namespace voxaug {

/// The options of `nms`. The limits apply to each image, over all its classes, in the order given
/// here.
struct NmsOptions {
  /// A box is suppressed if its IoU with a kept box is above this.
  double iou_threshold = 0.5;
  /// Only boxes that score above this take part.
  std::optional<double> score_threshold;
  /// Only this many of the best boxes take part.
  std::optional<std::int64_t> top_k;
  /// Stops once this many are kept.
  std::optional<std::int64_t> max_keep;
};

/// Greedy non-maximum suppression. Returns the int64 indices of the kept boxes, on the boxes'
/// device, sorted by descending score and then by index. It synchronises once with a GPU. Throws if
/// a score is NaN or a box is not finite.
Tensor nms(const Detections& image, const NmsOptions& options, Context& context);

/// Runs `nms` on each of several images, which share the kernel launches and the synchronisation.
std::vector<Tensor> nms(std::span<const Detections> images, const NmsOptions& options,
                        Context& context);

/// The result of `nms_padded`.
struct PaddedIndices {
  /// The indices of the kept boxes, padded with -1. The shape is (max_keep), or (images, max_keep).
  Tensor indices;
  /// How many boxes were kept, or -1 where `nms` would throw for a bad score or box. The shape is
  /// (), or (images).
  Tensor count;
};

/// `nms` with a result of fixed size, which needs `options.max_keep`. It never waits for a GPU, so
/// a CUDA graph can capture it.
PaddedIndices nms_padded(const Detections& image, const NmsOptions& options, Context& context);
PaddedIndices nms_padded(std::span<const Detections> images, const NmsOptions& options,
                         Context& context);

namespace detail {

void check_options(const NmsOptions& options);

/// Like `nms`, but returns the results of all images in flat arrays. Errors do not name the
/// operation.
KeptRows nms_rows(std::span<const Detections> images, const NmsOptions& options, Queue& queue);

}  // namespace detail
}  // namespace voxaug
