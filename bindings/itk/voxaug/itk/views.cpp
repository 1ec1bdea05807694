#include "voxaug/itk/views.h"

#include <itkProcessObject.h>

#include <cstring>

#include "voxaug/itk/geometry.h"
#include "voxaug/plan/queue.h"

namespace voxaug::detail {

Dims itk_strides(const Dims& shape) {
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Image view_of_itk(const ::itk::DataObject* image, const ItkPixels& pixels) {
  require(image != nullptr, "the ITK image is null");
  const auto [shape, affine] = itk_grid(*image, ItkRegion::kBuffered);
  const auto [buffer, bytes] = pixels.share_buffer(*image);
  require(shape.product() > 0 && bytes >= Tensor::bytes_for(shape, pixels.dtype),
          "the ITK image holds no voxels for its buffered region ", shape.without(0),
          "; call Update() or Allocate() first");
  Image view({buffer.get(), pixels.dtype, shape, itk_strides(shape), Device::cpu(), buffer},
             affine);
  view.meta.channel_dim = ChannelDim{0};
  return view;
}

Image keep_itk(const ::itk::DataObject* image, const ItkPixels& pixels) {
  Image view = view_of_itk(image, pixels);
  if (image->GetSource() == nullptr) return view;
  const Tensor shared = view.tensor();
  const Tensor copy = Tensor::empty(shared.shape(), shared.dtype());
  std::memcpy(copy.data(), shared.data(), shared.bytes());
  view.plan = Plan(
      {copy.data(), copy.dtype(), copy.shape(), shared.strides(), copy.device(), copy.owner()});
  return view;
}

namespace {

/// From (C, X, Y, Z) to (Z, Y, X, C). A lone channel stays first, which a resampling can then fuse.
Dims buffer_order(const Dims& shape) {
  Dims order;
  for (int axis = shape.size() - 1; axis > 0; --axis) order.push_back(axis);
  return order.with(shape[0] == 1 ? 0 : order.size(), 0);
}

}  // namespace

Plan plan_itk_buffer(const Image& image, DType dtype, Queue& queue) {
  Plan plan = image.plan;
  plan.cast(queue, dtype);
  plan.permute(queue, buffer_order(plan.shape()));
  plan.make_contiguous(queue);
  return plan;
}

void fill_itk(const Image& image, ::itk::DataObject& target, const ItkPixels& pixels,
              const Dims& start, Context& context) {
  describe_to_itk(image, target, start);
  const Tensor& voxels = image.tensor();
  const bool can_share = voxels.device().is_host() && voxels.dtype() == pixels.dtype &&
                         voxels.permute(buffer_order(voxels.shape())).is_contiguous();
  Queue queue(context);
  pixels.adopt_buffer(target,
                      can_share ? voxels : plan_itk_buffer(image, pixels.dtype, queue).read(queue));
}

}  // namespace voxaug::detail
