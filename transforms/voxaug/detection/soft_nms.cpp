#include "voxaug/detection/soft_nms.h"

#include "voxaug/kernels/soft_nms.h"
#include "voxaug/plan/queue.h"

namespace voxaug {

void detail::check_options(const SoftNmsOptions& options) {
  check_iou_threshold(options.iou_threshold);
  require(options.sigma > 0, "sigma must be above 0, got ", options.sigma);
  require(options.min_score >= 0, "min_score must be 0 or more, got ", options.min_score);
  check_limit(options.max_keep, "max_keep");
}

std::optional<std::string> detail::unused_option(const SoftNmsOptions& options) {
  const SoftNmsOptions defaults;
  const bool is_gaussian = options.method == SoftNmsMethod::kGaussian;
  if (is_gaussian && options.iou_threshold != defaults.iou_threshold)
    return concat("the gaussian method has no use for iou_threshold, got ", options.iou_threshold);
  if (!is_gaussian && options.sigma != defaults.sigma)
    return concat("the linear method has no use for sigma, got ", options.sigma);
  return std::nullopt;
}

detail::KeptRows detail::soft_nms_rows(std::span<const Detections> images,
                                       const SoftNmsOptions& options, Queue& queue) {
  check_options(options);
  if (images.empty()) return {};

  const NmsInput input(images);
  const DType given = input.score_dtype();
  // Rounded, so that a float32 score written as the same decimal is not below it.
  const double min_score =
      fits_float(given) ? static_cast<float>(options.min_score) : options.min_score;
  SoftNmsJob job{.selection = input.selection(),
                 .is_gaussian = options.method == SoftNmsMethod::kGaussian,
                 .sigma = options.sigma,
                 .iou_threshold = options.iou_threshold,
                 .min_score = min_score,
                 .score_dtype = is_floating(given) ? given : DType::kFloat32};
  Selection& selection = job.selection;
  selection.type.is_double |= !fits_float(given);
  selection.admission = {.lowest_key = key_of(min_score), .refuses_infinity = true};
  selection.capacity = limited(input.longest(), options.max_keep);

  Backend& backend = queue.context().backend(input.device());
  KeptRows kept = input.allocate(selection, backend);
  kept.scores = backend.empty({std::ssize(images) * selection.capacity}, job.score_dtype);
  job.scores = kept.scores.data();
  queue.run(input.device(), job, input.arrays());
  input.finish(selection, queue, kept);
  return kept;
}

ScoredIndices soft_nms(const Detections& image, const SoftNmsOptions& options, Context& context) {
  return soft_nms(std::span(&image, 1), options, context).front();
}

std::vector<ScoredIndices> soft_nms(std::span<const Detections> images,
                                    const SoftNmsOptions& options, Context& context) try {
  Queue queue(context);
  const detail::KeptRows kept = detail::soft_nms_rows(images, options, queue);
  std::vector<ScoredIndices> results;
  results.reserve(images.size());
  for (std::size_t image = 0; image < images.size(); ++image) {
    results.push_back(
        {.indices = kept.row(kept.indices, image), .scores = kept.row(kept.scores, image)});
  }
  return results;
} catch (const Error& error) {
  throw error.within("soft_nms");
}

}  // namespace voxaug
