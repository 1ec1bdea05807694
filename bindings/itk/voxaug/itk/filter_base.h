#pragma once

#include <itkProcessObject.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "voxaug/itk/pixels.h"
#include "voxaug/pipeline/run.h"

namespace voxaug {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// The base of all voxaug's ITK filters. They work on whole images of any pixel type, on one
/// device. They report progress, can be aborted, and throw `itk::ExceptionObject` in place of
/// `Error`. An exception from your own network or step passes through unchanged.
class FilterBase : public ::itk::ProcessObject {
 public:
  ITK_DISALLOW_COPY_AND_MOVE(FilterBase);

  using Self = FilterBase;
  using Superclass = ::itk::ProcessObject;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkTypeMacro(FilterBase, ProcessObject);

  /// The CPU by default. Inputs and outputs are on the host either way.
  itkSetMacro(Device, Device);
  itkGetConstMacro(Device, Device);

  /// As in `itk::ImageSource`: the output takes over the buffer of `graft`, and the next update
  /// writes into that buffer.
  void GraftOutput(::itk::DataObject* graft) { GraftNthOutput(0, graft); }
  void GraftNthOutput(unsigned index, ::itk::DataObject* graft);

  void UpdateOutputInformation() override;
  void UpdateOutputData(::itk::DataObject* output) override;
  void EnlargeOutputRequestedRegion(::itk::DataObject* output) override;
  DataObjectPointer MakeOutput(const DataObjectIdentifierType& name) override;
  DataObjectPointer MakeOutput(DataObjectPointerArraySizeType index) override;

 protected:
  /// Connects an ITK input or output to an image in a sample.
  struct Port {
    std::string key;
    const detail::ItkPixels* pixels = nullptr;
    /// Which of the resulting samples an output comes from.
    unsigned sample = 0;
  };
  using Ports = std::map<DataObjectIdentifierType, Port>;

  FilterBase() = default;
  ~FilterBase() override = default;

  /// A null image removes the input.
  void BindInput(const DataObjectIdentifierType& name, const ::itk::DataObject* image, Port port);
  /// Returns the output of that name, and creates it if there is none.
  ::itk::DataObject* BindOutput(const DataObjectIdentifierType& name, Port port);
  void UnbindOutput(const DataObjectIdentifierType& name);
  void GraftNamedOutput(const DataObjectIdentifierType& name, ::itk::DataObject* graft);

  const Ports& GetInputPorts() const { return m_InputPorts; }
  const Ports& GetOutputPorts() const { return m_OutputPorts; }

  /// A view of an input's buffer.
  Image ViewOfInput(const DataObjectIdentifierType& name) const;

  /// Computes `images`, one for each output port in order, and returns their voxels on the host in
  /// ITK's order. Progress goes from where it is to 1.
  std::vector<Tensor> ComputeBuffers(const std::vector<Image>& images, Run& run);
  /// Gives those buffers to the outputs.
  void FillOutputs(const std::vector<Tensor>& buffers);

  /// Throws `itk::ProcessAborted` if an abort has been requested.
  void ReportProgress(double fraction);
  /// Moves the warnings of `run` to ITK's output window.
  void ReportWarnings(Run& run) const;

  void VerifyPreconditions() const override;
  void GenerateOutputRequestedRegion(::itk::DataObject* output) override;
  void PrepareOutputs() override;
  void PrintSelf(std::ostream& out, ::itk::Indent indent) const override;

 private:
  template <class Action>
  void RunPipelinePass(const Action& action);

  Device m_Device;
  Ports m_InputPorts;
  Ports m_OutputPorts;
  std::set<DataObjectIdentifierType> m_GraftedOutputs;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace voxaug
