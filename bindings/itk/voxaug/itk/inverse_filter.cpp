#include "voxaug/itk/inverse_filter.h"

#include "voxaug/itk/geometry.h"
#include "voxaug/itk/views.h"

namespace voxaug {
namespace {

constexpr const char* kForwardOutputName = "ForwardOutput";

}  // namespace

InverseFilterBase::InverseFilterBase(const detail::ItkPixels& pixels)
    : m_UseNearestNeighbor(!is_floating(pixels.dtype)) {
  SetNumberOfRequiredInputs(1);
  AddRequiredInputName(kForwardOutputName);
  BindOutput(GetPrimaryOutputName(), {.pixels = &pixels});
}

void InverseFilterBase::SetForwardOutput(const ::itk::DataObject* image) {
  m_Forward =
      image != nullptr ? dynamic_cast<TransformFilter*>(image->GetSource().GetPointer()) : nullptr;
  SetInput(kForwardOutputName, const_cast<::itk::DataObject*>(image));
}

const ::itk::DataObject* InverseFilterBase::GetForwardOutput() const {
  return GetInput(kForwardOutputName);
}

void InverseFilterBase::VerifyPreconditions() const {
  Superclass::VerifyPreconditions();
  if (m_Forward == nullptr || GetForwardOutput()->GetSource().GetPointer() != m_Forward) {
    itkExceptionMacro(<< "the forward output is not connected to a PipelineFilter, which has the "
                      << "records; pass the result of GetOutput, and do not disconnect it");
  }
}

void InverseFilterBase::VerifyInputInformation() const {
  const Grid prediction = detail::itk_grid(*GetPrimaryInput(), detail::ItkRegion::kLargest);
  const Grid forward = detail::itk_grid(*GetForwardOutput(), detail::ItkRegion::kLargest);
  detail::require(prediction.shape.without(0) == forward.shape.without(0) &&
                      detail::are_aligned(forward.affine, prediction.affine),
                  "the prediction is not on the grid of the forward output: their sizes are ",
                  prediction.shape.without(0), " and ", forward.shape.without(0),
                  ", and their RAS affines ", prediction.affine, " and ", forward.affine,
                  "; if it was made from that output, call CopyInformation on it");
}

void InverseFilterBase::GenerateOutputInformation() {
  const Dims shape = detail::itk_grid(*GetPrimaryInput(), detail::ItkRegion::kLargest).shape;
  const ::itk::DataObject& origin = m_Forward->OriginOf(*GetForwardOutput());
  const int axes = detail::itk_grid(origin, detail::ItkRegion::kLargest).shape.size() - 1;
  detail::require(axes == shape.size() - 1, "the prediction has ", shape.size() - 1,
                  " axes and the pipeline's input has ", axes,
                  "; a step that adds or drops an axis cannot be inverted");
  detail::copy_itk_grid(origin, *GetPrimaryOutput(), shape[0]);
}

void InverseFilterBase::GenerateData() {
  Context context;
  Run run(context);
  Image prediction = ViewOfInput(GetPrimaryInputName());
  prediction.plan.move_to(run, GetDevice());
  m_Forward->PlanInverse(prediction, *GetForwardOutput(), m_UseNearestNeighbor, run);
  ReportWarnings(run);
  detail::require_restored(prediction, *GetPrimaryOutput());
  const std::vector<Tensor> buffers = ComputeBuffers({prediction}, run);
  ReportWarnings(run);
  FillOutputs(buffers);
}

void InverseFilterBase::PrintSelf(std::ostream& out, ::itk::Indent indent) const {
  Superclass::PrintSelf(out, indent);
  out << indent << "UseNearestNeighbor: " << m_UseNearestNeighbor << '\n';
}

}  // namespace voxaug
