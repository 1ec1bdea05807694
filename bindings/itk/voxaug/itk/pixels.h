#pragma once

#include <itkImage.h>
#include <itkVectorImage.h>

#include <type_traits>
#include <utility>

#include "voxaug/core/tensor.h"

namespace voxaug::detail {

/// All that depends on the pixel type of an ITK image, so that the rest is compiled once.
struct ItkPixels {
  DType dtype;
  ::itk::DataObject::Pointer (*make_image)();
  /// The buffer, as a pointer that keeps it alive, and the bytes that it holds.
  std::pair<std::shared_ptr<void>, std::size_t> (*share_buffer)(const ::itk::DataObject& image);
  /// Makes `memory` the buffer of the largest region.
  void (*adopt_buffer)(::itk::DataObject& image, const Tensor& memory);
  /// Returns a buffer for the largest region, and reuses the present one if that is large enough.
  void* (*allocate)(::itk::DataObject& image);
};

/// `dtype_of`, and also for `char` and `long long`, which are types of their own.
template <class T>
consteval DType dtype_of_component() {
  if constexpr (std::is_same_v<T, char>)
    return std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8;
  else if constexpr (std::is_same_v<T, long long>)
    return DType::kInt64;
  else if constexpr (std::is_same_v<T, unsigned long long>)
    return DType::kUInt64;
  else
    return dtype_of<T>();
}

/// A buffer of ITK's that keeps a tensor's memory alive.
template <class Element>
class TensorContainer final : public ::itk::ImportImageContainer<::itk::SizeValueType, Element> {
 public:
  static ::itk::SmartPointer<TensorContainer> holding(const Tensor& memory) {
    ::itk::SmartPointer<TensorContainer> container = new TensorContainer(memory);
    container->UnRegister();  // An ITK object is born with one reference.
    return container;
  }

 private:
  explicit TensorContainer(const Tensor& memory) : owner_(memory.owner()) {
    this->SetImportPointer(static_cast<Element*>(memory.data()), memory.bytes() / sizeof(Element));
  }

  std::shared_ptr<void> owner_;
};

template <class ItkImage>
const ItkPixels& itk_pixels() {
  static_assert(ItkImage::ImageDimension >= 1 && ItkImage::ImageDimension <= 3,
                "voxaug takes one to three spatial axes; put a fourth into an itk::VectorImage");
  using Element = ItkImage::InternalPixelType;
  static constexpr ItkPixels kPixels{
      .dtype = dtype_of_component<typename ::itk::NumericTraits<Element>::ValueType>(),
      .make_image = []() -> ::itk::DataObject::Pointer { return ItkImage::New().GetPointer(); },
      .share_buffer =
          [](const ::itk::DataObject& object) {
            const auto& image = static_cast<const ItkImage&>(object);
            const typename ItkImage::PixelContainerConstPointer container =
                image.GetPixelContainer();
            const std::shared_ptr<void> buffer(const_cast<Element*>(image.GetBufferPointer()),
                                               [container](void*) {});
            return std::pair(buffer, container ? container->Size() * sizeof(Element) : 0);
          },
      .adopt_buffer =
          [](::itk::DataObject& object, const Tensor& memory) {
            auto& image = static_cast<ItkImage&>(object);
            image.SetBufferedRegion(image.GetLargestPossibleRegion());
            image.SetPixelContainer(TensorContainer<Element>::holding(memory));
          },
      .allocate = [](::itk::DataObject& object) -> void* {
        auto& image = static_cast<ItkImage&>(object);
        image.SetBufferedRegion(image.GetLargestPossibleRegion());
        image.Allocate();
        return image.GetBufferPointer();
      }};
  return kPixels;
}

}  // namespace voxaug::detail
