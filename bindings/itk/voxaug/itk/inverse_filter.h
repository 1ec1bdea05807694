#pragma once

#include "voxaug/itk/transform_filter.h"

namespace voxaug {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// The part of `InverseFilter` that does not depend on the pixel type.
class InverseFilterBase : public FilterBase {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(InverseFilterBase);

  using Self = InverseFilterBase;
  using Superclass = FilterBase;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkTypeMacro(InverseFilterBase, FilterBase);

  /// The image that the prediction was made from: an output of a `PipelineFilter`. This filter
  /// keeps that one alive, and needs the image to stay connected to it.
  void SetForwardOutput(const ::itk::DataObject* image);
  const ::itk::DataObject* GetForwardOutput() const;

  /// Whether to resample by the nearest neighbour, as a label map needs. Otherwise each step uses
  /// the interpolation that it used on the way forward. On by default for integer pixels.
  itkSetMacro(UseNearestNeighbor, bool);
  itkGetConstMacro(UseNearestNeighbor, bool);
  itkBooleanMacro(UseNearestNeighbor);

 protected:
  explicit InverseFilterBase(const detail::ItkPixels& pixels);
  ~InverseFilterBase() override = default;

  void VerifyPreconditions() const override;
  void VerifyInputInformation() const override;
  void GenerateOutputInformation() override;
  void GenerateData() override;
  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override;

 private:
  TransformFilter::ConstPointer m_Forward;
  bool m_UseNearestNeighbor;
};

/// Takes a prediction back through the steps of a `PipelineFilter`, onto the grid of that filter's
/// input. The prediction is a label map, or has a score for each class in its components.
///
///     auto inverse = voxaug::InverseFilter<itk::VectorImage<float, 3>>::New();
///     inverse->SetForwardOutput(forward->GetOutput<itk::Image<float, 3>>("image"));
///     inverse->SetInput(scores);
template <class ItkImage>
class InverseFilter : public InverseFilterBase {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(InverseFilter);

  using Self = InverseFilter;
  using Superclass = InverseFilterBase;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkNewMacro(Self);
  itkTypeMacro(InverseFilter, InverseFilterBase);

  /// The prediction. It must have the size, origin, spacing and direction of the forward output.
  void SetInput(const ItkImage* prediction) {
    BindInput(GetPrimaryInputName(), prediction, {.pixels = &detail::itk_pixels<ItkImage>()});
  }
  const ItkImage* GetInput() const { return static_cast<const ItkImage*>(GetPrimaryInput()); }

  ItkImage* GetOutput() { return static_cast<ItkImage*>(GetPrimaryOutput()); }

 protected:
  InverseFilter() : InverseFilterBase(detail::itk_pixels<ItkImage>()) {}
  ~InverseFilter() override = default;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
