#include "voxaug/detection/roi_transforms.h"

#include "voxaug/kernels/roi.h"

namespace voxaug {
namespace {

/// `image` as a floating-point batch of one. The image itself keeps its type.
Promised features_of(Image& image, Run& run) {
  detail::require(image.spatial_rank() > 1,
                  "expected channels and then two or three spatial axes, got the shape ",
                  image.plan.shape());
  image.plan.make_contiguous(run);
  Plan features = image.plan;
  if (!is_floating(features.dtype())) features.cast(run, DType::kFloat32);
  const auto [tensor, ready] = features.make_contiguous(run);
  return {tensor.unsqueeze(0), ready};
}

}  // namespace

void RoiTransform::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  ++run.tally().flushes;
  const Promised boxes = sample.image(box_key_).plan.make_contiguous(run);
  const Rois rois = Rois::per_image({boxes.tensor});
  for_each_item(sample, [&](Item& item, int k) {
    Image& image = as_image(item);
    Promised features = features_of(image, run);
    features.ready = std::max(features.ready, boxes.ready);
    // Each box has a grid of its own, so there is no affine to carry.
    Image pooled = detail::ObjectModel::bare_array({}, image.meta);
    pooled.plan = plan_pool(features, rois, spatial_scale_[k], run);
    sample.set(keys()[k] + postfix_, std::move(pooled));
  });
}

Tensor RoiTransform::pool(const Tensor&, const Rois&, double, Context&) const {
  detail::fail(ErrorKind::kUnsupported, "a RoiTransform must override pool or plan_pool");
}

Plan RoiTransform::plan_pool(const Promised& features, const Rois& rois, double spatial_scale,
                             Run& run) const {
  run.launch_for(std::array{features.tensor, rois.boxes.front()});
  return Plan(pool(features.tensor, rois, spatial_scale, run.context()));
}

Plan detail::QueuedRoi::plan_pool(const Promised& features, const Rois& rois, double spatial_scale,
                                  Run& run) const {
  RoiAlignOptions rule = rule_;
  rule.spatial_scale = spatial_scale;
  int wave = features.ready;
  Tensor values = queue_roi(kind_, features.tensor, rois, rule, false, &wave, run).values;
  return Plan(std::move(values), wave);
}

RoIAlign::RoIAlign(const Options& options)
    : QueuedRoi(kName, options, detail::RoiKind::kAlign, options.sampling_ratio) {}

RoIPool::RoIPool(const Options& options)
    : QueuedRoi(kName, options, detail::RoiKind::kPool, /*sampling_ratio=*/-1) {}

}  // namespace voxaug
