#include "voxaug/detection/nms.h"

#include "voxaug/plan/queue.h"

namespace voxaug {
namespace detail {
namespace {

/// As in torch, a threshold is rounded to the floating type that it is compared with.
double rounded_to(DType dtype, double threshold) {
  return visit_dtype(dtype, [threshold]<class T>(T) {
    return kIsFloating<T> ? convert<double>(convert<T>(threshold)) : threshold;
  });
}

/// Has no outputs yet, and the least capacity that holds any result.
NmsJob make_job(const NmsInput& input, const NmsOptions& options) {
  NmsJob job{.selection = input.selection(),
             .iou_threshold = options.iou_threshold,
             .top_k = limited(input.longest(), options.top_k)};
  job.selection.capacity = limited(job.top_k, options.max_keep);
  if (const auto floor = options.score_threshold) {
    job.selection.admission.lowest_key = key_of(rounded_to(input.score_dtype(), *floor)) + 1;
  }
  return job;
}

PaddedIndices run_padded(std::span<const Detections> images, const Dims& batch_shape,
                         const NmsOptions& options, Context& context) try {
  check_options(options);
  const NmsInput input(images);
  NmsJob job = make_job(input, options);
  if (!options.max_keep) fail(ErrorKind::kValue, "max_keep is needed, and got none");
  const std::int64_t capacity = *options.max_keep;
  require(capacity <= kMostBoxes, "max_keep can be at most ", kMostBoxes, ", got ", capacity);

  Backend& backend = context.backend(input.device());
  PaddedIndices result{
      .indices = backend.empty(batch_shape.with(batch_shape.size(), capacity), DType::kInt64),
      .count = backend.empty(batch_shape, DType::kInt64)};
  job.selection.capacity = static_cast<int>(capacity);
  job.selection.indices = result.indices.data<std::int64_t>();
  job.selection.counts = result.count.data<std::int64_t>();
  Queue(context).run(input.device(), job, input.arrays());
  return result;
} catch (const Error& error) {
  throw error.within("nms_padded");
}

}  // namespace

void check_options(const NmsOptions& options) {
  check_iou_threshold(options.iou_threshold);
  require(!std::isnan(options.score_threshold.value_or(0)),
          "score_threshold must be a number, got nan");
  check_limit(options.top_k, "top_k");
  check_limit(options.max_keep, "max_keep");
}

KeptRows nms_rows(std::span<const Detections> images, const NmsOptions& options, Queue& queue) {
  check_options(options);
  if (images.empty()) return {};
  const NmsInput input(images);
  NmsJob job = make_job(input, options);
  KeptRows kept = input.allocate(job.selection, queue.context().backend(input.device()));
  queue.run(input.device(), job, input.arrays());
  input.finish(job.selection, queue, kept);
  return kept;
}

}  // namespace detail

Tensor nms(const Detections& image, const NmsOptions& options, Context& context) {
  return nms(std::span(&image, 1), options, context).front();
}

std::vector<Tensor> nms(std::span<const Detections> images, const NmsOptions& options,
                        Context& context) try {
  Queue queue(context);
  const detail::KeptRows kept = detail::nms_rows(images, options, queue);
  std::vector<Tensor> indices;
  indices.reserve(images.size());
  for (std::size_t image = 0; image < images.size(); ++image)
    indices.push_back(kept.row(kept.indices, image));
  return indices;
} catch (const Error& error) {
  throw error.within("nms");
}

PaddedIndices nms_padded(const Detections& image, const NmsOptions& options, Context& context) {
  return detail::run_padded({&image, 1}, {}, options, context);
}

PaddedIndices nms_padded(std::span<const Detections> images, const NmsOptions& options,
                         Context& context) {
  return detail::run_padded(images, {std::ssize(images)}, options, context);
}

}  // namespace voxaug
