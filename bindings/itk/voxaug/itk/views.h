// Images of ITK's and ours that share their voxels. `ItkImage` is an `itk::Image` or an
// `itk::VectorImage` of one to three dimensions. A pixel's components are the channels.

#pragma once

#include <functional>

#include "voxaug/backend/context.h"
#include "voxaug/itk/pixels.h"
#include "voxaug/sample/image.h"

namespace voxaug {
namespace detail {

Image view_of_itk(const ::itk::DataObject* image, const ItkPixels& pixels);
/// The view, or a copy in the same order if a filter may still write the buffer.
Image keep_itk(const ::itk::DataObject* image, const ItkPixels& pixels);

/// The largest region of `image`, with its shape and affine but no voxels.
Image shape_of_itk(const ::itk::DataObject& image, DType dtype);

/// Throws unless an inverse has brought `image` back onto the grid of `original`.
void require_restored(const Image& image, const ::itk::DataObject& original);

/// The strides of an ITK buffer of the shape (C, X, Y[, Z]): the channels fastest, then x.
Dims itk_strides(const Dims& shape);

/// Is told which share of some work is done, from 0 to 1. It may throw to stop that work.
using Progress = std::function<void(double)>;

/// The voxels of `image` on the host, in the order of an ITK buffer. With `progress`, a large image
/// is computed in slabs, and each is reported.
Tensor compute_itk_buffer(const Image& image, DType dtype, Queue& queue,
                          const Progress& progress = {});

void fill_itk(const Image& image, ::itk::DataObject& target, const ItkPixels& pixels,
              const Dims& start, Context& context);

}  // namespace detail

/// A view (C, X, Y[, Z]) of the buffered region, with its RAS affine. It keeps the buffer alive.
/// The output of a filter or reader is copied, since its next update would reuse or free the
/// buffer. Call `DisconnectPipeline` first to share it.
template <class ItkImage>
Image from_itk(const ItkImage* image) {
  return detail::keep_itk(image, detail::itk_pixels<ItkImage>());
}

template <class ItkImage>
Image from_itk(const ::itk::SmartPointer<ItkImage>& image) {
  return from_itk(image.GetPointer());
}

/// `image`, which has its channels first, at the same place in the world, in a region that begins
/// at the index `start`. The two share their voxels if these are on the host, in ITK's order and of
/// its type. Otherwise they are copied, and converted as `CastToType` does.
template <class ItkImage>
ItkImage::Pointer to_itk(const Image& image, Context& context,
                         const typename ItkImage::IndexType& start = {}) {
  const typename ItkImage::Pointer target = ItkImage::New();
  Dims first;
  for (const auto index : start) first.push_back(index);
  detail::fill_itk(image, *target, detail::itk_pixels<ItkImage>(), first, context);
  target->SetRequestedRegionToLargestPossibleRegion();
  return target;
}

template <class ItkImage>
ItkImage::Pointer to_itk(const Image& image, const typename ItkImage::IndexType& start = {}) {
  Context context;
  return to_itk<ItkImage>(image, context, start);
}

}  // namespace voxaug
