#include "voxaug/itk/filter_base.h"

#include <cstring>

#include "voxaug/itk/geometry.h"
#include "voxaug/itk/views.h"
#include "voxaug/pipeline/flags.h"

namespace voxaug {

void FilterBase::BindInput(const DataObjectIdentifierType& name, const ::itk::DataObject* image,
                           Port port) {
  if (image != nullptr) {
    m_InputPorts[name] = std::move(port);
  } else {
    m_InputPorts.erase(name);
  }
  SetInput(name, const_cast<::itk::DataObject*>(image));
}

::itk::DataObject* FilterBase::BindOutput(const DataObjectIdentifierType& name, Port port) {
  if (m_OutputPorts.insert({name, std::move(port)}).second) SetOutput(name, MakeOutput(name));
  return GetOutput(name);
}

void FilterBase::UnbindOutput(const DataObjectIdentifierType& name) {
  RemoveOutput(name);
  m_OutputPorts.erase(name);
  m_GraftedOutputs.erase(name);
}

FilterBase::DataObjectPointer FilterBase::MakeOutput(const DataObjectIdentifierType& name) {
  return m_OutputPorts.at(name).pixels->make_image();
}

FilterBase::DataObjectPointer FilterBase::MakeOutput(DataObjectPointerArraySizeType index) {
  return MakeOutput(MakeNameFromOutputIndex(index));
}

void FilterBase::GraftNthOutput(unsigned index, ::itk::DataObject* graft) {
  const DataObjectIdentifierType name = MakeNameFromOutputIndex(index);
  if (!m_OutputPorts.contains(name))
    itkExceptionMacro(<< "there is no output " << index << " to graft onto");
  GraftNamedOutput(name, graft);
}

void FilterBase::GraftNamedOutput(const DataObjectIdentifierType& name, ::itk::DataObject* graft) {
  if (graft == nullptr) itkExceptionMacro(<< "the image to graft is null");
  GetOutput(name)->Graft(graft);
  m_GraftedOutputs.insert(name);
  Modified();  // The graft has replaced the output's grid and voxels.
}

// ITK leaves a filter marked as updating if the filter before it throws, and then skips it silently
// in every later update.
template <class Action>
void FilterBase::RunPipelinePass(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    PropagateResetPipeline();
    throw ::itk::ExceptionObject(__FILE__, __LINE__, error.within(GetNameOfClass()).what(),
                                 GetNameOfClass());
  } catch (...) {
    PropagateResetPipeline();
    throw;
  }
}

void FilterBase::UpdateOutputInformation() {
  RunPipelinePass([this] { Superclass::UpdateOutputInformation(); });
}

void FilterBase::UpdateOutputData(::itk::DataObject* output) {
  RunPipelinePass([&] { Superclass::UpdateOutputData(output); });
}

void FilterBase::VerifyPreconditions() const {
  Superclass::VerifyPreconditions();
  if (m_InputPorts.empty()) itkExceptionMacro(<< "there is no input; call SetInput first");
}

void FilterBase::EnlargeOutputRequestedRegion(::itk::DataObject* output) {
  output->SetRequestedRegionToLargestPossibleRegion();
}

void FilterBase::GenerateOutputRequestedRegion(::itk::DataObject* /*output*/) {
  for (const auto& [name, port] : m_OutputPorts) EnlargeOutputRequestedRegion(GetOutput(name));
}

void FilterBase::PrepareOutputs() {
  if (!GetReleaseDataBeforeUpdateFlag()) return;
  for (const auto& [name, port] : m_OutputPorts) {
    if (!m_GraftedOutputs.contains(name)) GetOutput(name)->PrepareForNewData();
  }
}

Image FilterBase::ViewOfInput(const DataObjectIdentifierType& name) const {
  return detail::view_of_itk(GetInput(name), *m_InputPorts.at(name).pixels);
}

std::vector<Tensor> FilterBase::ComputeBuffers(const std::vector<Image>& images, Run& run) {
  const double start = GetProgress();
  const double share = (1 - start) / static_cast<double>(images.size());
  std::vector<Tensor> buffers;
  buffers.reserve(images.size());
  for (const auto& [name, port] : m_OutputPorts) {
    const Image& image = images.at(buffers.size());
    const Dims announced = detail::itk_grid(*GetOutput(name), detail::ItkRegion::kLargest).shape;
    detail::require(image.plan.shape() == announced, "the result has the shape ",
                    image.plan.shape(), ", but the output was announced as ", announced);
    const auto finished = static_cast<double>(buffers.size());
    buffers.push_back(detail::compute_itk_buffer(image, port.pixels->dtype, run, [&](double done) {
      ReportProgress(start + (share * (finished + done)));
    }));
  }
  detail::report_flags(run.warnings);
  return buffers;
}

void FilterBase::FillOutputs(const std::vector<Tensor>& buffers) {
  for (auto buffer = buffers.begin(); const auto& [name, port] : m_OutputPorts) {
    ::itk::DataObject& output = *GetOutput(name);
    if (m_GraftedOutputs.contains(name)) {
      std::memcpy(port.pixels->allocate(output), buffer->data(), buffer->bytes());
    } else {
      port.pixels->adopt_buffer(output, *buffer);
    }
    ++buffer;
  }
  UpdateProgress(1);
}

void FilterBase::ReportProgress(double fraction) {
  if (fraction > GetProgress()) UpdateProgress(static_cast<float>(fraction));
  if (GetAbortGenerateData()) throw ::itk::ProcessAborted(__FILE__, __LINE__);
}

void FilterBase::ReportWarnings(Run& run) const {
  for (const std::string& warning : std::exchange(run.warnings, {})) itkWarningMacro(<< warning);
}

void FilterBase::PrintSelf(std::ostream& out, ::itk::Indent indent) const {
  Superclass::PrintSelf(out, indent);
  out << indent << "Device: " << m_Device << '\n';
}

}  // namespace voxaug
