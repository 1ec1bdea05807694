#pragma once

#include <itkContinuousIndex.h>

#include "voxaug/itk/transform_filter.h"

namespace voxaug {
namespace detail {

struct RoiPatchOptions {
  /// For each box its low corner and then its high corner. Voxel i covers [i, i + 1).
  std::vector<double> corners;
  std::vector<std::int64_t> output_size;
  bool takes_maximum = false;
  int sampling_ratio = 0;
};

/// A transform that makes a sample for each box, with the bins of that box under `kArrayKey`.
std::shared_ptr<Transform> make_roi_patches(RoiPatchOptions options);

}  // namespace detail

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// RoI align or RoI pool of a 2D or 3D image. Output k has the bins of box k as its pixels, and
/// covers that box in the world.
template <class ItkImage, class ItkOutput = typename ItkImage::template Rebind<float>::Type>
class RoiFilter : public TransformFilter {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(RoiFilter);

  using Self = RoiFilter;
  using Superclass = TransformFilter;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  using SizeType = ItkImage::SizeType;
  itkNewMacro(Self);
  itkTypeMacro(RoiFilter, TransformFilter);

  static constexpr unsigned ImageDimension = ItkImage::ImageDimension;
  static_assert(ImageDimension >= 2 && ImageDimension == ItkOutput::ImageDimension);

  /// Corners in the input's continuous indices, where pixel i reaches from i - 0.5 to i + 0.5.
  struct Box {
    ::itk::ContinuousIndex<double, ImageDimension> low;
    ::itk::ContinuousIndex<double, ImageDimension> high;

    /// The box that covers the pixels of `region` exactly.
    static Box Of(const ItkImage::RegionType& region) {
      Box box;
      for (unsigned axis = 0; axis < ImageDimension; ++axis) {
        box.low[axis] = static_cast<double>(region.GetIndex(axis)) - 0.5;
        box.high[axis] = box.low[axis] + static_cast<double>(region.GetSize(axis));
      }
      return box;
    }
  };

  void SetInput(const ItkImage* image) {
    BindInput(GetPrimaryInputName(), image, {.pixels = &detail::itk_pixels<ItkImage>()});
  }
  const ItkImage* GetInput() const { return static_cast<const ItkImage*>(GetPrimaryInput()); }

  /// Each box has an output. Without boxes, `Update` does nothing.
  void SetBoxes(std::vector<Box> boxes) {
    for (std::size_t k = m_Boxes.size(); k > boxes.size(); --k)
      UnbindOutput(MakeNameFromOutputIndex(k - 1));
    m_Boxes = std::move(boxes);
    SetNumberOfIndexedOutputs(m_Boxes.size());
    for (unsigned k = 0; k < m_Boxes.size(); ++k)
      BindOutput(MakeNameFromOutputIndex(k),
                 {.pixels = &detail::itk_pixels<ItkOutput>(), .sample = k});
    Modified();
  }
  const std::vector<Box>& GetBoxes() const { return m_Boxes; }

  /// The number of bins along each axis.
  itkSetMacro(OutputSize, SizeType);
  itkGetConstReferenceMacro(OutputSize, SizeType);

  /// Off, the default, is RoI align: a bin is the mean of linearly interpolated samples. On is RoI
  /// pool: a box grows to whole pixels, and a bin is the maximum of the pixels that it touches.
  itkSetMacro(UseMaximum, bool);
  itkGetConstMacro(UseMaximum, bool);
  itkBooleanMacro(UseMaximum);

  /// For RoI align, the samples along each axis of a bin. 0, the default, is about one a pixel.
  itkSetMacro(SamplingRatio, int);
  itkGetConstMacro(SamplingRatio, int);

  ItkOutput* GetOutput(unsigned box = 0) {
    if (box >= m_Boxes.size())
      itkExceptionMacro(<< "there is no box " << box << "; SetBoxes was given " << m_Boxes.size());
    return static_cast<ItkOutput*>(Superclass::GetOutput(box));
  }

 protected:
  RoiFilter() = default;
  ~RoiFilter() override = default;

  /// A detector may find nothing.
  void RequireOutputs() const override {}

  std::shared_ptr<Transform> MakeTransform() const override {
    const auto start = GetInput()->GetLargestPossibleRegion().GetIndex();
    std::vector<double> corners;
    for (const Box& box : m_Boxes) {
      for (const auto& corner : {box.low, box.high}) {
        for (unsigned axis = 0; axis < ImageDimension; ++axis)
          corners.push_back(corner[axis] + 0.5 - static_cast<double>(start[axis]));
      }
    }
    return detail::make_roi_patches({.corners = std::move(corners),
                                     .output_size = {m_OutputSize.begin(), m_OutputSize.end()},
                                     .takes_maximum = m_UseMaximum,
                                     .sampling_ratio = m_SamplingRatio});
  }

  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override {
    Superclass::PrintSelf(out, indent);
    out << indent << "Boxes: " << m_Boxes.size() << '\n'
        << indent << "OutputSize: " << m_OutputSize << '\n'
        << indent << "UseMaximum: " << m_UseMaximum << '\n'
        << indent << "SamplingRatio: " << m_SamplingRatio << '\n';
  }

 private:
  std::vector<Box> m_Boxes;
  SizeType m_OutputSize{};
  bool m_UseMaximum = false;
  int m_SamplingRatio = 0;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
