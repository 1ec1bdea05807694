#include "voxaug/detection/roi.h"

#include <limits>

#include "voxaug/detection/roi_lists.h"

namespace voxaug {
namespace {

using detail::kRoiAxes;
using detail::require;
using detail::RoiJob;
using detail::RoiKind;

constexpr int kMostBins = 65535;
constexpr int kMostSamples = 1024;

/// A job without its boxes and arrays.
RoiJob bare_job(RoiKind kind, const Dims& shape, DType dtype, const RoiAlignOptions& options) {
  require(shape.size() == 4 || shape.size() == 5,
          "expected features of shape (N, C, H, W) or (N, C, D, H, W), got ", shape);
  require(std::ranges::min(shape) >= 0 && std::ranges::max(shape) <= kMaxAxisLength,
          "no features can have the shape ", shape);
  if (!is_floating(dtype))
    detail::fail(ErrorKind::kType, "expected floating-point elements, got ", dtype);
  const int rank = shape.size() - 2;
  const Dims& size = options.output_size;
  require((size.size() == 1 || size.size() == rank) && std::ranges::min(size) >= 1 &&
              std::ranges::max(size) <= kMostBins,
          "output_size must be 1 or ", rank, " numbers from 1 to ", kMostBins, ", got ", size);
  require(options.spatial_scale > 0 && options.spatial_scale <= std::numeric_limits<float>::max(),
          "spatial_scale must be positive and finite, got ", options.spatial_scale);
  require(options.sampling_ratio <= kMostSamples, "sampling_ratio must be at most ", kMostSamples,
          ", got ", options.sampling_ratio);

  RoiJob job{.kind = kind,
             .dtype = dtype,
             .aligned = options.aligned,
             .array_order = options.axis_order == AxisOrder::kArray,
             .rank = rank,
             .sampling_ratio = options.sampling_ratio,
             .scale = options.spatial_scale,
             .images = static_cast<int>(shape[0]),
             .channels = static_cast<int>(shape[1])};
  double cells = 1;
  for (int axis = 0; axis < rank; ++axis) {
    job.cells[kRoiAxes - rank + axis] = static_cast<int>(shape[2 + axis]);
    job.bins[kRoiAxes - rank + axis] = static_cast<int>(size[size.size() == 1 ? 0 : axis]);
    cells *= static_cast<double>(shape[2 + axis]);
  }
  if (kind == RoiKind::kPool && cells > std::numeric_limits<std::int32_t>::max()) {
    detail::fail(ErrorKind::kUnsupported,
                 "the arg-max is int32, so one channel of one image must have under 2^31 cells, "
                 "got the shape ",
                 shape);
  }
  return job;
}

/// Also refuses boxes on a map that has no cell to sample.
Dims pooled_shape(const RoiJob& job, const Dims& features) {
  require(job.boxes == 0 || std::ranges::min(job.cells) > 0, "got ", job.boxes,
          " boxes on an empty map, of shape ", features);
  Dims shape{job.boxes, job.channels};
  for (int axis = kRoiAxes - job.rank; axis < kRoiAxes; ++axis) shape.push_back(job.bins[axis]);
  return shape;
}

Tensor allocate(Backend& backend, const Dims& shape, DType dtype, bool channels_last) {
  if (!channels_last) return backend.empty(shape, dtype);
  const Tensor memory = backend.empty(shape.without(1).with(shape.size() - 1, shape[1]), dtype);
  return memory.permute(shape.size() == 4 ? Dims{0, 3, 1, 2} : Dims{0, 4, 1, 2, 3});
}

detail::RoiArray array_of(const Tensor& tensor) {
  const Dims& strides = tensor.strides();
  detail::RoiArray array{
      .data = tensor.data(), .item_stride = strides[0], .channel_stride = strides[1]};
  std::copy_backward(strides.begin() + 2, strides.end(), array.strides.end());
  return array;
}

std::vector<Tensor> with_boxes(std::vector<Tensor> inputs, const Rois& rois) {
  inputs.insert(inputs.end(), rois.boxes.begin(), rois.boxes.end());
  inputs.push_back(rois.counts);
  return inputs;
}

RoiMaxima forward(RoiKind kind, const Tensor& features, const Rois& rois,
                  const RoiAlignOptions& options, bool with_argmax, Context& context) {
  Queue queue(context);
  return detail::queue_roi(kind, features, rois, options, with_argmax, nullptr, queue);
}

RoiAlignOptions widen(const RoiPoolOptions& options) {
  return {.output_size = options.output_size,
          .spatial_scale = options.spatial_scale,
          .aligned = options.exclusive_end,
          .axis_order = options.axis_order,
          .check_boxes = options.check_boxes};
}

}  // namespace

Tensor detail::roi_backward(const Tensor& gradient, const Tensor* argmax, const Rois& rois,
                            const FeatureLayout& features, const RoiAlignOptions& options,
                            Context& context) try {
  RoiJob job = bare_job(argmax != nullptr ? RoiKind::kPool : RoiKind::kAlign, features.shape,
                        gradient.dtype(), options);
  Queue queue(context);
  Backend& backend = context.backend(gradient.device());
  const RoiLists lists(rois, options.check_boxes, job, backend, queue);
  const Dims shape = pooled_shape(job, features.shape);
  require(gradient.shape() == shape, "expected a gradient of shape ", shape, ", got ",
          gradient.shape());
  if (argmax != nullptr) {
    require(argmax->shape() == shape && argmax->dtype() == DType::kInt32 &&
                argmax->device() == gradient.device(),
            "expected an int32 arg-max of shape ", shape, " on ", gradient.device(), ", got ",
            argmax->dtype(), " of shape ", argmax->shape(), " on ", argmax->device());
    job.argmax = array_of(*argmax);
  }

  Tensor result = allocate(backend, features.shape, job.dtype, features.channels_last);
  job.map = array_of(result);
  job.pooled = array_of(gradient);
  if (result.size() > 0)
    queue.run(backend.device(), RoiBackwardJob{job},
              with_boxes({gradient, argmax != nullptr ? *argmax : Tensor()}, rois));
  return result;
} catch (const Error& error) {
  throw error.within(argmax != nullptr ? "roi_pool_backward" : "roi_align_backward");
}

RoiMaxima detail::queue_roi(RoiKind kind, const Tensor& features, const Rois& rois,
                            const RoiAlignOptions& options, bool with_argmax, int* wave,
                            Queue& queue) try {
  RoiJob job = bare_job(kind, features.shape(), features.dtype(), options);
  Backend& backend = queue.context().backend(features.device());
  RoiLists lists(rois, options.check_boxes, job, backend, queue);
  const Dims shape = pooled_shape(job, features.shape());

  RoiMaxima result{
      .values = allocate(backend, shape, job.dtype, FeatureLayout::of(features).channels_last)};
  job.map = array_of(features);
  job.pooled = array_of(result.values);
  if (with_argmax) {
    // Both backward passes read it across the channels.
    result.argmax = allocate(backend, shape, DType::kInt32, true);
    job.argmax = array_of(result.argmax);
  }
  if (result.values.size() == 0) return result;
  const std::vector<Tensor> inputs = with_boxes({features}, rois);
  if (wave == nullptr) {
    queue.run(backend.device(), job, inputs);
  } else {
    const std::vector<Memory> reads(inputs.begin(), inputs.end());
    *wave = queue.push(*wave, backend.device(), job,
                       {.reads = reads, .writes = {result.values, result.argmax}});
    queue.keep(std::make_shared<RoiLists>(std::move(lists)));
  }
  return result;
} catch (const Error& error) {
  throw error.within(kind == RoiKind::kPool ? "roi_pool" : "roi_align");
}

FeatureLayout FeatureLayout::of(const Tensor& features) {
  const Dims& shape = features.shape();
  // With one channel, or one cell, the stride says nothing.
  const bool channels_last = shape.size() > 2 && features.strides()[1] == 1 && shape[1] > 1 &&
                             shape.without(0).without(0).product() > 1;
  return {.shape = shape, .channels_last = channels_last};
}

Tensor roi_align(const Tensor& features, const Rois& rois, const RoiAlignOptions& options,
                 Context& context) {
  return forward(RoiKind::kAlign, features, rois, options, false, context).values;
}

Tensor roi_pool(const Tensor& features, const Rois& rois, const RoiPoolOptions& options,
                Context& context) {
  return forward(RoiKind::kPool, features, rois, widen(options), false, context).values;
}

RoiMaxima roi_pool_with_argmax(const Tensor& features, const Rois& rois,
                               const RoiPoolOptions& options, Context& context) {
  return forward(RoiKind::kPool, features, rois, widen(options), true, context);
}

Tensor roi_align_backward(const Tensor& gradient, const Rois& rois, const FeatureLayout& features,
                          const RoiAlignOptions& options, Context& context) {
  return detail::roi_backward(gradient, nullptr, rois, features, options, context);
}

Tensor roi_pool_backward(const Tensor& gradient, const Tensor& argmax, const Rois& rois,
                         const FeatureLayout& features, const RoiPoolOptions& options,
                         Context& context) {
  return detail::roi_backward(gradient, &argmax, rois, features, widen(options), context);
}

}  // namespace voxaug
