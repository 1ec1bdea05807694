#include "voxaug/itk/transform_filter.h"

#include "voxaug/itk/geometry.h"
#include "voxaug/itk/loading.h"
#include "voxaug/itk/views.h"
#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

using detail::ItkRegion;

template <class Action>
void with_itk_exceptions(const ::itk::Object& filter, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    throw ::itk::ExceptionObject(__FILE__, __LINE__, error.within(filter.GetNameOfClass()).what(),
                                 filter.GetNameOfClass());
  }
}

Image shapes_of(const ::itk::DataObject& input, DType dtype) {
  const auto [shape, affine] = detail::itk_grid(input, ItkRegion::kLargest);
  Image image({nullptr, dtype, shape, detail::itk_strides(shape), detail::kShapesOnly}, affine);
  image.meta.channel_dim = ChannelDim{0};
  return image;
}

}  // namespace

void TransformFilter::BindInput(const DataObjectIdentifierType& name,
                                const ::itk::DataObject* image, Port port) {
  if (image != nullptr) {
    m_InputPorts[name] = std::move(port);
  } else {
    m_InputPorts.erase(name);
  }
  SetInput(name, const_cast<::itk::DataObject*>(image));
}

::itk::DataObject* TransformFilter::BindOutput(const DataObjectIdentifierType& name, Port port) {
  if (m_OutputPorts.insert({name, std::move(port)}).second) SetOutput(name, MakeOutput(name));
  return GetOutput(name);
}

void TransformFilter::UnbindOutput(const DataObjectIdentifierType& name) {
  RemoveOutput(name);
  m_OutputPorts.erase(name);
}

TransformFilter::DataObjectPointer TransformFilter::MakeOutput(
    const DataObjectIdentifierType& name) {
  return m_OutputPorts.at(name).pixels->make_image();
}

TransformFilter::DataObjectPointer TransformFilter::MakeOutput(
    DataObjectPointerArraySizeType index) {
  return MakeOutput(MakeNameFromOutputIndex(index));
}

// ITK would do nothing, and say nothing, for a filter without outputs.
void TransformFilter::RequireOutputs() const {
  if (m_OutputPorts.empty()) itkExceptionMacro(<< "there is no output yet; call GetOutput first");
}

void TransformFilter::Update() {
  RequireOutputs();
  Superclass::Update();
}

void TransformFilter::UpdateLargestPossibleRegion() {
  RequireOutputs();
  Superclass::UpdateLargestPossibleRegion();
}

void TransformFilter::VerifyPreconditions() const {
  Superclass::VerifyPreconditions();
  if (m_InputPorts.empty()) itkExceptionMacro(<< "there is no input; call SetInput first");
}

void TransformFilter::EnlargeOutputRequestedRegion(::itk::DataObject* output) {
  output->SetRequestedRegionToLargestPossibleRegion();
}

void TransformFilter::GenerateOutputRequestedRegion(::itk::DataObject* /*output*/) {
  for (const auto& [name, port] : m_OutputPorts) EnlargeOutputRequestedRegion(GetOutput(name));
}

TransformFilter::Results TransformFilter::PlanOutputs(Sample inputs, Device device,
                                                      Run& run) const {
  const std::shared_ptr<Transform> transform = MakeTransform();
  transform->seed(m_Seed);
  const std::shared_ptr<Transform> steps = detail::skip_loading(transform, inputs, run);
  for (auto& [key, item] : inputs) std::get<Image>(item).plan.move_to(run, device);
  Samples samples{std::move(inputs)};
  if (device == detail::kShapesOnly) {
    // So that no step can take the address of the voxels without running a job.
    for (auto& [key, item] : samples.front()) std::get<Image>(item).plan.detach();
  }
  steps->plan(samples, run);

  Results results;
  for (const auto& [name, port] : m_OutputPorts) {
    detail::require(port.sample < samples.size(), "an output is from sample ", port.sample,
                    ", but the pipeline gives ", samples.size());
    results.push_back({.image = samples[port.sample].image(port.key)});
    detail::ValueChecks(*transform, port.key, run)
        .cast(results.back().image.plan, port.pixels->dtype);
  }
  return results;
}

std::optional<TransformFilter::Results> TransformFilter::Rehearse() const {
  try {
    Sample inputs;
    for (const auto& [name, port] : m_InputPorts)
      inputs.set(port.key, shapes_of(*GetInput(name), port.pixels->dtype));
    Context context;
    Run run(context);
    return PlanOutputs(std::move(inputs), detail::kShapesOnly, run);
  } catch (const Error&) {
    return std::nullopt;  // If the cause is not the lack of voxels, a real run will name it.
  }
}

TransformFilter::Results TransformFilter::Execute() const {
  Sample inputs;
  for (const auto& [name, port] : m_InputPorts)
    inputs.set(port.key, detail::view_of_itk(GetInput(name), *port.pixels));
  Context context;
  Run run(context);
  Results results = PlanOutputs(std::move(inputs), m_Device, run);

  std::vector<Plan> buffers;
  for (auto result = results.begin(); const auto& [name, port] : m_OutputPorts) {
    const Image& image = (result++)->image;
    if (!image.meta.has_geometry()) {
      run.warnings.push_back("the pipeline drops the geometry of '" + port.key +
                             "', so its output has the identity as its RAS affine");
    }
    image.spatial_shape();  // Throws unless there are channels and spatial axes.
    buffers.push_back(detail::plan_itk_buffer(image, port.pixels->dtype, run));
  }
  run.execute();  // Also the checks that no output depends on.
  for (std::size_t i = 0; i < results.size(); ++i) results[i].buffer = buffers[i].read(run);
  detail::report_flags(run.warnings);
  for (const std::string& warning : run.warnings) itkWarningMacro(<< warning);
  return results;
}

void TransformFilter::UpdateInputs() {
  for (const auto& [name, port] : m_InputPorts) {
    ::itk::DataObject* input = GetInput(name);
    input->SetRequestedRegionToLargestPossibleRegion();
    input->PropagateRequestedRegion();
    input->UpdateOutputData();
  }
}

void TransformFilter::Describe(const Results& results) {
  for (auto result = results.begin(); const auto& [name, port] : m_OutputPorts) {
    try {
      detail::describe_to_itk((result++)->image, *GetOutput(name));
    } catch (const Error& error) {
      throw error.within("the output '" + port.key + "'");
    }
  }
}

void TransformFilter::GenerateOutputInformation() {
  m_EarlyResults.reset();
  with_itk_exceptions(*this, [this] {
    if (const std::optional<Results> rehearsed = Rehearse()) {
      Describe(*rehearsed);
      return;
    }
    UpdateInputs();
    m_EarlyResults = Execute();
    Describe(*m_EarlyResults);
  });
}

void TransformFilter::GenerateData() {
  with_itk_exceptions(*this, [this] {
    const Results results = m_EarlyResults ? *std::exchange(m_EarlyResults, {}) : Execute();
    for (auto result = results.begin(); const auto& [name, port] : m_OutputPorts) {
      ::itk::DataObject& output = *GetOutput(name);
      const Grid announced = detail::itk_grid(output, ItkRegion::kLargest);
      detail::describe_to_itk(result->image, output);
      const Grid made = detail::itk_grid(output, ItkRegion::kLargest);
      detail::require(made.shape == announced.shape && made.affine == announced.affine,
                      "the output '", port.key, "' is not on the grid that was announced; ",
                      "a step has changed, or draws from a generator that seed() does not set");
      port.pixels->adopt_buffer(output, (result++)->buffer);
    }
  });
  UpdateProgress(1);
}

void TransformFilter::PrintSelf(std::ostream& out, ::itk::Indent indent) const {
  Superclass::PrintSelf(out, indent);
  out << indent << "Device: " << m_Device << '\n' << indent << "Seed: " << m_Seed << '\n';
}

}  // namespace voxaug
