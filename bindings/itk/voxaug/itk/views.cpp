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

Image shape_of_itk(const ::itk::DataObject& image, DType dtype) {
  const auto [shape, affine] = itk_grid(image, ItkRegion::kLargest);
  Image empty({nullptr, dtype, shape, itk_strides(shape), kShapesOnly}, affine);
  empty.meta.channel_dim = ChannelDim{0};
  return empty;
}

void require_restored(const Image& image, const ::itk::DataObject& original) {
  require(image.meta.keeps_history(),
          "a step such as ToNumpyd drops the geometry, and with it the records that an inverse "
          "needs");
  const Image wanted = shape_of_itk(original, image.plan.dtype());
  require(image.spatial_shape() == wanted.spatial_shape() &&
              share_a_grid(wanted, image, /*any_resolution=*/false),
          "the result is off the grid of the original image, since a step has no inverse: their "
          "sizes are ",
          image.spatial_shape(), " and ", wanted.spatial_shape(), ", and their RAS affines ",
          image.meta.affine, " and ", wanted.meta.affine);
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

Tensor compute_itk_buffer(const Image& image, DType dtype, Queue& queue, const Progress& progress) {
  constexpr std::int64_t kValuesInSlab = 1 << 23;
  Plan plan = image.plan;
  plan.cast(queue, dtype);
  plan.permute(queue, buffer_order(plan.shape()));
  if (plan.is_unread()) plan.flush(queue);  // Otherwise each slab might read the source anew.

  const int axis = image.plan.length(0) == 1 ? 1 : 0;  // The last spatial axis.
  const std::int64_t length = plan.length(axis);
  const std::int64_t slabs =
      std::min(length, progress ? 1 + (plan.shape().product() / kValuesInSlab) : 1);
  const Tensor buffer = queue.context().backend(plan.device()).empty(plan.shape(), dtype);
  for (std::int64_t done = 0; done < slabs; ++done) {
    if (progress) progress(static_cast<double>(done) / static_cast<double>(slabs));
    const std::int64_t start = done * length / slabs;
    const std::int64_t thickness = ((done + 1) * length / slabs) - start;
    Plan slab = plan;
    slab.crop(axis, start, thickness);
    slab.flush_into(queue, buffer.narrow(axis, start, thickness));
    queue.execute();
  }
  return queue.context().transfer(buffer, Device::cpu());
}

void fill_itk(const Image& image, ::itk::DataObject& target, const ItkPixels& pixels,
              const Dims& start, Context& context) {
  describe_to_itk(image, target, start);
  const Tensor& voxels = image.tensor();
  const bool can_share = voxels.device().is_host() && voxels.dtype() == pixels.dtype &&
                         voxels.permute(buffer_order(voxels.shape())).is_contiguous();
  Queue queue(context);
  pixels.adopt_buffer(target, can_share ? voxels : compute_itk_buffer(image, pixels.dtype, queue));
}

}  // namespace voxaug::detail
