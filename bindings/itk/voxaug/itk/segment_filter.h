#pragma once

#include "voxaug/inference/segment.h"
#include "voxaug/itk/filter_base.h"

namespace voxaug {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// The part of `SegmentFilter` that does not depend on the pixel types.
class SegmentFilterBase : public FilterBase {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(SegmentFilterBase);

  using Self = SegmentFilterBase;
  using Superclass = FilterBase;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkTypeMacro(SegmentFilterBase, FilterBase);

  /// One network, or an ensemble whose scores are averaged.
  void SetNetworks(std::vector<Network> networks);
  const std::vector<Network>& GetNetworks() const { return m_Networks; }

  /// The preprocessing runs on the filter's device, and so do the networks unless `options.device`
  /// is set. The input takes the place of the file that a `LoadImage` step would read.
  void SetOptions(SegmentOptions options);
  const SegmentOptions& GetOptions() const { return m_Options; }

 protected:
  explicit SegmentFilterBase(const detail::ItkPixels& mask_pixels);
  ~SegmentFilterBase() override = default;

  void VerifyPreconditions() const override;
  void GenerateOutputInformation() override;
  void GenerateData() override;
  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override;

 private:
  std::vector<Network> m_Networks;
  SegmentOptions m_Options;
};

/// `segment` as a filter: from a scan to its mask, on the scan's grid.
///
///     auto filter = voxaug::SegmentFilter<itk::Image<short, 3>>::New();
///     filter->SetInput(reader->GetOutput());
///     filter->SetNetworks({network});
///     filter->SetOptions({.preprocessing = chain, .windows = {.roi_size = 96}});
template <class ItkImage, class ItkMask = ::itk::Image<std::uint8_t, ItkImage::ImageDimension>>
class SegmentFilter : public SegmentFilterBase {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(SegmentFilter);

  using Self = SegmentFilter;
  using Superclass = SegmentFilterBase;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkNewMacro(Self);
  itkTypeMacro(SegmentFilter, SegmentFilterBase);

  static_assert(ItkImage::ImageDimension == ItkMask::ImageDimension);

  void SetInput(const ItkImage* scan) {
    BindInput(GetPrimaryInputName(), scan, {.pixels = &detail::itk_pixels<ItkImage>()});
  }
  const ItkImage* GetInput() const { return static_cast<const ItkImage*>(GetPrimaryInput()); }

  ItkMask* GetOutput() { return static_cast<ItkMask*>(GetPrimaryOutput()); }

 protected:
  SegmentFilter() : SegmentFilterBase(detail::itk_pixels<ItkMask>()) {}
  ~SegmentFilter() override = default;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
