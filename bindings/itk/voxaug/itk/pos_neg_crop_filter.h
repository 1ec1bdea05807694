#pragma once

#include "voxaug/crop/pos_neg_crop.h"
#include "voxaug/itk/geometry.h"
#include "voxaug/itk/transform_filter.h"

namespace voxaug {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// `RandCropByPosNegLabel`: cuts patches centred on the foreground or the background of a label.
/// Output k is patch k of the image, at its place in the world; the label's has a name.
template <class ItkImage, class ItkLabel = ::itk::Image<std::uint8_t, ItkImage::ImageDimension>>
class PosNegCropFilter : public TransformFilter {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(PosNegCropFilter);

  using Self = PosNegCropFilter;
  using Superclass = TransformFilter;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  using SizeType = ItkImage::SizeType;
  itkNewMacro(Self);
  itkTypeMacro(PosNegCropFilter, TransformFilter);

  static_assert(ItkImage::ImageDimension == ItkLabel::ImageDimension);

  void SetInput(const ItkImage* image) { BindInput(GetPrimaryInputName(), image, ImagePort()); }
  const ItkImage* GetInput() const { return static_cast<const ItkImage*>(GetPrimaryInput()); }

  /// On the grid of the input. Whatever is not 0 is foreground.
  void SetLabelImage(const ItkLabel* label) { BindInput(kLabelName, label, LabelPort()); }
  const ItkLabel* GetLabelImage() const {
    return static_cast<const ItkLabel*>(Superclass::GetInput(kLabelName));
  }

  /// 0 on an axis means the whole of it.
  itkSetMacro(PatchSize, SizeType);
  itkGetConstReferenceMacro(PatchSize, SizeType);

  /// Patches are centred on foreground and on background in this ratio, 1 : 1 by default.
  itkSetMacro(PositiveWeight, double);
  itkGetConstMacro(PositiveWeight, double);
  itkSetMacro(NegativeWeight, double);
  itkGetConstMacro(NegativeWeight, double);

  /// Whether background counts only where the input is above the threshold.
  itkSetMacro(UseImageThreshold, bool);
  itkGetConstMacro(UseImageThreshold, bool);
  itkBooleanMacro(UseImageThreshold);
  itkSetMacro(ImageThreshold, double);
  itkGetConstMacro(ImageThreshold, double);

  /// Whether an axis shorter than the patch gives a shorter patch instead of an exception.
  itkSetMacro(AllowSmaller, bool);
  itkGetConstMacro(AllowSmaller, bool);
  itkBooleanMacro(AllowSmaller);

  void SetNumberOfPatches(unsigned count) {
    if (count == 0) itkExceptionMacro(<< "NumberOfPatches must be at least 1, got 0");
    for (; m_NumberOfPatches > count; --m_NumberOfPatches) {
      UnbindOutput(MakeNameFromOutputIndex(m_NumberOfPatches - 1));
      UnbindOutput(LabelOutputName(m_NumberOfPatches - 1));
    }
    SetNumberOfIndexedOutputs(count);
    for (; m_NumberOfPatches < count; ++m_NumberOfPatches) {
      BindOutput(MakeNameFromOutputIndex(m_NumberOfPatches), ImagePort(m_NumberOfPatches));
      BindOutput(LabelOutputName(m_NumberOfPatches), LabelPort(m_NumberOfPatches));
    }
  }
  itkGetConstMacro(NumberOfPatches, unsigned);

  ItkImage* GetOutput(unsigned patch = 0) {
    return static_cast<ItkImage*>(Superclass::GetOutput(Checked(patch)));
  }
  ItkLabel* GetLabelOutput(unsigned patch = 0) {
    return static_cast<ItkLabel*>(Superclass::GetOutput(LabelOutputName(Checked(patch))));
  }

  /// `GraftNthOutput` for the label's patches.
  void GraftNthLabelOutput(unsigned patch, ItkLabel* graft) {
    GraftNamedOutput(LabelOutputName(Checked(patch)), graft);
  }

 protected:
  PosNegCropFilter() {
    SetNumberOfRequiredInputs(1);
    AddRequiredInputName(kLabelName);
    SetNumberOfPatches(1);
  }
  ~PosNegCropFilter() override = default;

  std::shared_ptr<Transform> MakeTransform() const override {
    return std::make_shared<RandCropByPosNegLabel>(RandCropByPosNegLabel::Options{
        .keys = {"image", "label"},
        .label_key = "label",
        .spatial_size =
            std::vector<std::optional<std::int64_t>>(m_PatchSize.begin(), m_PatchSize.end()),
        .pos = m_PositiveWeight,
        .neg = m_NegativeWeight,
        .num_samples = static_cast<int>(m_NumberOfPatches),
        .image_key = m_UseImageThreshold ? std::optional<std::string>("image") : std::nullopt,
        .image_threshold = m_ImageThreshold,
        .allow_smaller = m_AllowSmaller});
  }

  void VerifyInputInformation() const override {
    const Affine image = detail::itk_grid(*GetInput(), detail::ItkRegion::kLargest).affine;
    const Affine label = detail::itk_grid(*GetLabelImage(), detail::ItkRegion::kLargest).affine;
    if (!detail::are_aligned(image, label)) {
      itkExceptionMacro(<< "the label does not occupy the physical space of the input: "
                        << "their RAS affines are " << label << " and " << image);
    }
  }

  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override {
    Superclass::PrintSelf(out, indent);
    out << indent << "PatchSize: " << m_PatchSize << '\n'
        << indent << "NumberOfPatches: " << m_NumberOfPatches << '\n'
        << indent << "PositiveWeight: " << m_PositiveWeight << '\n'
        << indent << "NegativeWeight: " << m_NegativeWeight << '\n'
        << indent << "UseImageThreshold: " << m_UseImageThreshold << '\n'
        << indent << "ImageThreshold: " << m_ImageThreshold << '\n'
        << indent << "AllowSmaller: " << m_AllowSmaller << '\n';
  }

 private:
  static constexpr const char* kLabelName = "LabelImage";

  static Port ImagePort(unsigned patch = 0) {
    return {.key = "image", .pixels = &detail::itk_pixels<ItkImage>(), .sample = patch};
  }
  static Port LabelPort(unsigned patch = 0) {
    return {.key = "label", .pixels = &detail::itk_pixels<ItkLabel>(), .sample = patch};
  }
  static std::string LabelOutputName(unsigned patch) { return "Label" + std::to_string(patch); }

  DataObjectPointerArraySizeType Checked(unsigned patch) const {
    if (patch >= m_NumberOfPatches)
      itkExceptionMacro(<< "there is no patch " << patch << "; NumberOfPatches is "
                        << m_NumberOfPatches);
    return patch;
  }

  SizeType m_PatchSize{};
  unsigned m_NumberOfPatches = 0;
  double m_PositiveWeight = 1;
  double m_NegativeWeight = 1;
  bool m_UseImageThreshold = false;
  double m_ImageThreshold = 0;
  bool m_AllowSmaller = false;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
