#pragma once

#include "voxaug/backend/context.h"
#include "voxaug/detection/nms_input.h"

namespace voxaug {

/// The limits apply to each image, over all its classes, in the order given here.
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

/// Greedy non-maximum suppression: the int64 indices of the boxes kept, by falling score and then
/// rising index, on the boxes' device. Waits once for a GPU. Throws if a score is NaN or a box is
/// not finite.
Tensor nms(const Detections& image, const NmsOptions& options, Context& context);

/// The same for each of several images, which share the launches and the wait.
std::vector<Tensor> nms(std::span<const Detections> images, const NmsOptions& options,
                        Context& context);

struct PaddedIndices {
  /// (max_keep), or (images, max_keep): the indices of the boxes kept, and then -1.
  Tensor indices;
  /// (), or (images): how many were kept, or -1 where `nms` would throw for a score or a box.
  Tensor count;
};

/// `nms` with a result of fixed size, which needs `options.max_keep`. It never waits for a GPU, so
/// a CUDA graph can capture it.
PaddedIndices nms_padded(const Detections& image, const NmsOptions& options, Context& context);
PaddedIndices nms_padded(std::span<const Detections> images, const NmsOptions& options,
                         Context& context);

namespace detail {

void check_options(const NmsOptions& options);

/// `nms` before its result is cut into rows. Errors do not name the operation.
KeptRows nms_rows(std::span<const Detections> images, const NmsOptions& options, Queue& queue);

}  // namespace detail
}  // namespace voxaug
