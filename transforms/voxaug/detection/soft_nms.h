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
  /// A box is dropped once its score falls below this. It must not be negative.
  double min_score = 1e-3;
  /// Stops once this many boxes of an image are kept, over all its classes.
  std::optional<std::int64_t> max_keep;
};

struct ScoredIndices {
  /// The int64 indices of the kept boxes, sorted by descending decayed score and then by index.
  Tensor indices;
  /// Their decayed scores, in the type of the input scores if that is floating, and otherwise in
  /// float32.
  Tensor scores;
};

/// Soft-NMS: keeps the best box, lowers the scores of the others of its class, and repeats. Waits
/// once for a GPU. Throws if a score is NaN or +inf, or a box is not finite.
ScoredIndices soft_nms(const Detections& image, const SoftNmsOptions& options, Context& context);

/// Runs `soft_nms` on each of several images, which share the kernel launches and the wait.
std::vector<ScoredIndices> soft_nms(std::span<const Detections> images,
                                    const SoftNmsOptions& options, Context& context);

namespace detail {

void check_options(const SoftNmsOptions& options);

/// Returns a warning if an option is set that the chosen `method` does not use.
std::optional<std::string> unused_option(const SoftNmsOptions& options);

/// Like `soft_nms`, but returns the results of all images in flat arrays. Errors do not name the
/// operation.
KeptRows soft_nms_rows(std::span<const Detections> images, const SoftNmsOptions& options,
                       Queue& queue);

}  // namespace detail
}  // namespace voxaug
