#include "voxaug/itk/transform_filter.h"

#include <algorithm>

#include "voxaug/itk/chain_run.h"
#include "voxaug/itk/geometry.h"
#include "voxaug/pipeline/undo.h"
#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

/// The share of the progress that the steps get. The rest is for computing the outputs.
constexpr double kShareOfSteps = 0.5;

/// A step's own warning of this fault has the same words.
constexpr std::string_view kOtherGrids = " lie on different grids in the world";

void describe_output(const Image& image, std::string_view key, ::itk::DataObject& output) {
  detail::within(detail::concat("the output '", key, "'"),
                 [&] { detail::describe_to_itk(image, output); });
}

}  // namespace

struct TransformFilter::Planned {
  std::shared_ptr<Transform> transform;
  detail::ChainRun chain;
  Sample inputs;
  std::vector<::itk::ModifiedTimeType> input_times;
  Samples results;
  /// One for each output port, in order.
  std::vector<Image> outputs;
};

void TransformFilter::RequireOutputs() const {
  if (GetOutputPorts().empty())
    itkExceptionMacro(<< "there is no output yet; call GetOutput first");
}

void TransformFilter::Update() {
  RequireOutputs();
  Superclass::Update();
}

void TransformFilter::UpdateLargestPossibleRegion() {
  RequireOutputs();
  Superclass::UpdateLargestPossibleRegion();
}

void TransformFilter::PlanRun(Planned& planned, Device device, const detail::Progress& progress) {
  for (const auto& [name, port] : GetInputPorts()) {
    planned.inputs.set(port.key, device == detail::kShapesOnly
                                     ? detail::shape_of_itk(*GetInput(name), port.pixels->dtype)
                                     : ViewOfInput(name));
  }
  planned.input_times = InputTimes();
  planned.transform = MakeTransform();
  planned.transform->seed(m_Seed);
  Run& run = planned.chain.run();
  try {
    planned.results = planned.chain.plan(planned.transform, planned.inputs, device, progress);
  } catch (...) {
    ReportNewWarnings(run);  // Most steps warn only once, so a later run would not repeat these.
    throw;
  }
  ReportNewWarnings(run);

  for (const auto& [name, port] : GetOutputPorts()) {
    detail::require(port.sample < planned.results.size(), "an output is from sample ", port.sample,
                    ", but the pipeline gives ", planned.results.size());
    Image& image = planned.outputs.emplace_back(planned.results[port.sample].image(port.key));
    detail::ValueChecks(*planned.transform, port.key, run).cast(image.plan, port.pixels->dtype);
    if (!image.meta.has_geometry()) {
      run.warnings.push_back("the pipeline drops the geometry of '" + port.key +
                             "', so its output has the identity as its RAS affine");
    }
  }
  WarnOfOtherGrids(planned);
  ReportNewWarnings(run);
}

// Only steps that pair voxels check this, and each warns once in its life, whereas a filter may be
// given one case after another. Inputs may differ if the chain brings them onto one grid.
void TransformFilter::WarnOfOtherGrids(Planned& planned) const {
  const auto names_the_fault = [](const std::string& warning) {
    return warning.find(kOtherGrids) != std::string::npos;
  };
  if (planned.results.empty() || std::ranges::any_of(m_Warnings, names_the_fault)) return;
  const auto is_output = [&](const std::string& key) {
    return std::ranges::any_of(GetOutputPorts(),
                               [&](const auto& output) { return output.second.key == key; });
  };
  const auto still_differ = [&](const std::string& key, const std::string& other_key) {
    const auto* one = std::get_if<Image>(planned.results.front().find(key));
    const auto* other = std::get_if<Image>(planned.results.front().find(other_key));
    if (one == nullptr || other == nullptr) return false;
    return one->is_off_grid || other->is_off_grid ||
           (is_output(key) && is_output(other_key) &&
            !detail::share_a_grid(*one, *other, /*any_resolution=*/true));
  };
  for (const auto& [key, item] : planned.inputs) {
    for (const auto& [earlier_key, earlier_item] : planned.inputs) {
      if (earlier_key == key) break;
      const auto& image = std::get<Image>(item);
      const auto& earlier = std::get<Image>(earlier_item);
      if (detail::share_a_grid(earlier, image, /*any_resolution=*/false)) continue;
      if (!still_differ(earlier_key, key)) continue;
      planned.chain.run().warnings.push_back(detail::concat(
          "the inputs '", key, "' and '", earlier_key, "'", kOtherGrids,
          ", so their voxels may not match: the sizes are ", image.spatial_shape(), " and ",
          earlier.spatial_shape(), ", and the RAS affines ", image.meta.affine, " and ",
          earlier.meta.affine, "; resample one onto the other, as ResampleToMatchd does"));
      break;
    }
  }
}

void TransformFilter::ReportNewWarnings(Run& run) {
  std::erase_if(run.warnings,
                [this](const std::string& warning) { return !m_Warnings.insert(warning).second; });
  ReportWarnings(run);
}

void TransformFilter::UpdateInputs() {
  for (const auto& [name, port] : GetInputPorts()) {
    ::itk::DataObject* input = GetInput(name);
    input->SetRequestedRegionToLargestPossibleRegion();
    input->PropagateRequestedRegion();
    input->UpdateOutputData();
  }
}

std::vector<::itk::ModifiedTimeType> TransformFilter::InputTimes() const {
  std::vector<::itk::ModifiedTimeType> times;
  for (const auto& [name, port] : GetInputPorts())
    times.push_back(GetInput(name)->GetUpdateMTime());
  return times;
}

void TransformFilter::GenerateOutputInformation() {
  m_EarlyPlan.reset();
  m_Warnings.clear();
  auto planned = std::make_shared<Planned>();
  try {
    PlanRun(*planned, detail::kShapesOnly);
  } catch (const Error&) {  // If the cause is not the lack of voxels, this plan will name it.
    UpdateInputs();
    planned = std::make_shared<Planned>();
    PlanRun(*planned, GetDevice());
    m_EarlyPlan = planned;
  }
  for (auto image = planned->outputs.begin(); const auto& [name, port] : GetOutputPorts())
    describe_output(*image++, port.key, *GetOutput(name));
}

void TransformFilter::GenerateData() {
  std::shared_ptr<Planned> planned = std::exchange(m_EarlyPlan, nullptr);
  // An input that has been generated again may have overwritten the buffer that the plan reads.
  if (planned == nullptr || planned->input_times != InputTimes()) {
    planned = std::make_shared<Planned>();
    PlanRun(*planned, GetDevice(), [this](double done) { ReportProgress(kShareOfSteps * done); });
  }
  ReportProgress(kShareOfSteps);

  m_LastTransform = planned->transform;
  m_LastMetadata.clear();
  for (auto image = planned->outputs.begin(); const auto& [name, port] : GetOutputPorts()) {
    ::itk::DataObject& output = *GetOutput(name);
    const Grid announced = detail::itk_grid(output, detail::ItkRegion::kLargest);
    describe_output(*image, port.key, output);
    const Grid made = detail::itk_grid(output, detail::ItkRegion::kLargest);
    detail::require(made.shape == announced.shape && made.affine == announced.affine,
                    "the output '", port.key, "' is not on the grid that was announced; ",
                    "a step has changed, or draws from a generator that seed() does not set");
    m_LastMetadata[name] = (image++)->meta;
  }

  Run& run = planned->chain.run();
  const std::vector<Tensor> buffers = ComputeBuffers(planned->outputs, run);
  planned->chain.save();
  ReportNewWarnings(run);
  FillOutputs(buffers);
}

const ::itk::DataObject& TransformFilter::OriginOf(const ::itk::DataObject& output) const {
  const std::string& key = GetOutputPorts().at(output.GetSourceOutputName()).key;
  for (const auto& [name, port] : GetInputPorts()) {
    if (port.key == key) return *GetInput(name);
  }
  return *GetInput(GetInputPorts().begin()->first);
}

void TransformFilter::PlanInverse(Image& image, const ::itk::DataObject& output, bool nearest,
                                  Run& run) const {
  const std::string& key = GetOutputPorts().at(output.GetSourceOutputName()).key;
  image.meta = m_LastMetadata.at(output.GetSourceOutputName());
  Sample sample{{key, std::move(image)}};
  Undoing(run, {.nearest = nearest, .restores_values = false}).undo(*m_LastTransform, sample);
  image = std::move(sample.image(key));
}

void TransformFilter::PrintSelf(std::ostream& out, ::itk::Indent indent) const {
  Superclass::PrintSelf(out, indent);
  out << indent << "Seed: " << m_Seed << '\n';
}

}  // namespace voxaug
