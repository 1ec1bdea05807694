#include "voxaug/detection/roi_transforms.h"

namespace voxaug {
namespace {

/// `image` as a floating-point batch of one. The image itself keeps its type.
Tensor features_of(Image& image, Run& run) {
  detail::require(image.spatial_rank() > 1,
                  "expected channels and then two or three spatial axes, got the shape ",
                  image.plan.shape());
  Plan features(image.plan.resolve(run));
  if (!is_floating(features.dtype())) features.cast(run, DType::kFloat32);
  return features.resolve(run).unsqueeze(0);
}

}  // namespace

void RoiTransform::apply(Sample& sample, Run& run) const {
  if (first_key(sample) == nullptr) return;
  ++run.tally().reads;
  const Rois rois = Rois::per_image({sample.image(box_key_).plan.resolve(run)});
  for_each_item(sample, [&](Item& item, int k) {
    Image& image = as_image(item);
    const Tensor pooled = pool(features_of(image, run), rois, spatial_scale_[k], run.context());
    // Each box has a grid of its own, so there is no affine to carry.
    sample.set(keys()[k] + postfix_, detail::ObjectModel::bare_array(pooled, image.meta));
  });
}

RoIAlign::RoIAlign(const Options& options)
    : RoiTransform(kName, options),
      rule_{.output_size = to_dims(options.output_size),
            .sampling_ratio = options.sampling_ratio,
            .aligned = true,
            .axis_order = AxisOrder::kArray,
            .check_boxes = options.check_boxes} {}

Tensor RoIAlign::pool(const Tensor& features, const Rois& rois, double spatial_scale,
                      Context& context) const {
  RoiAlignOptions rule = rule_;
  rule.spatial_scale = spatial_scale;
  return roi_align(features, rois, rule, context);
}

RoIPool::RoIPool(const Options& options)
    : RoiTransform(kName, options),
      rule_{.output_size = to_dims(options.output_size),
            .exclusive_end = true,
            .axis_order = AxisOrder::kArray,
            .check_boxes = options.check_boxes} {}

Tensor RoIPool::pool(const Tensor& features, const Rois& rois, double spatial_scale,
                     Context& context) const {
  RoiPoolOptions rule = rule_;
  rule.spatial_scale = spatial_scale;
  return roi_pool(features, rois, rule, context);
}

}  // namespace voxaug
