#pragma once

#include <string>

#include "voxaug/backend/context.h"
#include "voxaug/detection/nms_input.h"

namespace voxaug {

/// What a kept box multiplies the score of another box by.
enum class SoftNmsMethod : std::uint8_t {
  kGaussian,  ///< exp(-IoU^2 / sigma).
  kLinear,    ///< 1 - IoU, where the IoU is above `iou_threshold`.
};

constexpr auto spellings(SoftNmsMethod /*tag*/) {
  return std::to_array<std::pair<std::string_view, SoftNmsMethod>>(
      {{"gaussian", SoftNmsMethod::kGaussian}, {"linear", SoftNmsMethod::kLinear}});
}

struct SoftNmsOptions {
  SoftNmsMethod method = SoftNmsMethod::kGaussian;
  double sigma = 0.5;
  double iou_threshold = 0.3;
  /// A box is dropped once its score is below this, which cannot be negative.
  double min_score = 1e-3;
  /// Stops once this many boxes of an image are kept, over all its classes.
  std::optional<std::int64_t> max_keep;
};

struct ScoredIndices {
  /// The boxes kept, as int64, by falling decayed score and then rising index.
  Tensor indices;
  /// Their decayed scores: of the type given if that is floating, and otherwise float32.
  Tensor scores;
};

/// Soft-NMS: keeps the best box, lowers the scores of the others of its class, and repeats. Waits
/// once for a GPU. Throws if a score is NaN or +inf, or a box is not finite.
ScoredIndices soft_nms(const Detections& image, const SoftNmsOptions& options, Context& context);

/// The same for each of several images, which share the launches and the wait.
std::vector<ScoredIndices> soft_nms(std::span<const Detections> images,
                                    const SoftNmsOptions& options, Context& context);

namespace detail {

void check_options(const SoftNmsOptions& options);

/// A warning, if an option of the other method has been set.
std::optional<std::string> unused_option(const SoftNmsOptions& options);

/// `soft_nms` before its result is cut into rows. Errors do not name the operation.
KeptRows soft_nms_rows(std::span<const Detections> images, const SoftNmsOptions& options,
                       Queue& queue);

}  // namespace detail
}  // namespace voxaug
