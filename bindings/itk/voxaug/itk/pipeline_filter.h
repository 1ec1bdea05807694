#pragma once

#include "voxaug/itk/transform_filter.h"

namespace voxaug {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// Runs any transform or chain on images named by its keys. Each may have its own pixel type.
///
///     auto filter = voxaug::PipelineFilter::New();
///     filter->SetPipeline(voxaug::from_config("pipeline.json"));
///     filter->SetInput("image", reader->GetOutput());
///     writer->SetInput(filter->GetOutput<itk::Image<float, 3>>("image"));
///
/// An input takes the place of the file that a `LoadImage` step would read.
class PipelineFilter : public TransformFilter {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(PipelineFilter);

  using Self = PipelineFilter;
  using Superclass = TransformFilter;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkNewMacro(Self);
  itkTypeMacro(PipelineFilter, TransformFilter);

  /// The filter seeds it on each update, so give each thread's filter its own.
  void SetPipeline(std::shared_ptr<Transform> pipeline);
  const std::shared_ptr<Transform>& GetPipeline() const { return m_Pipeline; }

  /// The key of a transform in its array form is `kArrayKey`. A null image removes the input.
  template <class ItkImage>
  void SetInput(std::string_view key, const ItkImage* image) {
    BindInput(InputName(key), image,
              {.key = std::string(key), .pixels = &detail::itk_pixels<ItkImage>()});
  }

  template <class ItkImage>
  void SetInput(std::string_view key, const ::itk::SmartPointer<ItkImage>& image) {
    SetInput(key, image.GetPointer());
  }

  /// Null if there is no input of that key and type.
  template <class ItkImage>
  const ItkImage* GetInput(std::string_view key) const {
    return dynamic_cast<const ItkImage*>(Superclass::GetInput(InputName(key)));
  }

  /// The image under `key` in one of the resulting samples, converted as `CastToType` does. Only
  /// the outputs that have been asked for are made, so ask before `Update`.
  template <class ItkImage>
  ItkImage* GetOutput(std::string_view key, unsigned sample = 0) {
    return static_cast<ItkImage*>(FindOrAddOutput(
        {.key = std::string(key), .pixels = &detail::itk_pixels<ItkImage>(), .sample = sample}));
  }

  using Superclass::GraftOutput;
  /// Grafts onto `GetOutput<ItkImage>(key, sample)`.
  template <class ItkImage>
  void GraftOutput(std::string_view key, ItkImage* graft, unsigned sample = 0) {
    GraftNamedOutput(GetOutput<ItkImage>(key, sample)->GetSourceOutputName(), graft);
  }

  template <class ItkImage>
  void GraftOutput(std::string_view key, const ::itk::SmartPointer<ItkImage>& graft,
                   unsigned sample = 0) {
    GraftOutput(key, graft.GetPointer(), sample);
  }

 protected:
  PipelineFilter() = default;
  ~PipelineFilter() override = default;

  std::shared_ptr<Transform> MakeTransform() const override { return m_Pipeline; }
  void VerifyPreconditions() const override;
  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override;

 private:
  DataObjectIdentifierType InputName(std::string_view key) const;
  ::itk::DataObject* FindOrAddOutput(const Port& wanted);

  std::shared_ptr<Transform> m_Pipeline;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
