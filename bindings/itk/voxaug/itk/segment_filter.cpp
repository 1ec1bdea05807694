#include "voxaug/itk/segment_filter.h"

#include "voxaug/itk/chain_run.h"
#include "voxaug/itk/geometry.h"
#include "voxaug/pipeline/compose.h"
#include "voxaug/pipeline/undo.h"
#include "voxaug/pipeline/value_checks.h"

namespace voxaug {
namespace {

/// Shares of the progress. The rest is for computing the output.
constexpr double kShareOfPreprocessing = 0.05;
constexpr double kShareOfWindows = 0.9;

}  // namespace

SegmentFilterBase::SegmentFilterBase(const detail::ItkPixels& mask_pixels) {
  BindOutput(GetPrimaryOutputName(), {.pixels = &mask_pixels});
}

void SegmentFilterBase::SetNetworks(std::vector<Network> networks) {
  m_Networks = std::move(networks);
  Modified();
}

void SegmentFilterBase::SetOptions(SegmentOptions options) {
  m_Options = std::move(options);
  Modified();
}

void SegmentFilterBase::VerifyPreconditions() const {
  Superclass::VerifyPreconditions();
  if (m_Networks.empty()) itkExceptionMacro(<< "there is no network; call SetNetworks first");
}

void SegmentFilterBase::GenerateOutputInformation() {
  detail::copy_itk_grid(*GetPrimaryInput(), *GetPrimaryOutput(), /*channels=*/1);
}

// The steps of `segment`, in a run whose progress and warnings reach ITK.
void SegmentFilterBase::GenerateData() {
  // The chain is only shared with a new Compose, which takes no const steps.
  const std::shared_ptr<Transform> preprocessing =
      m_Options.preprocessing ? std::const_pointer_cast<Transform>(m_Options.preprocessing)
                              : std::make_shared<Compose>();
  const std::string key = preprocessing->records_on(kArrayKey) ? "" : m_Options.key;
  detail::ChainRun chain;
  Run& run = chain.run();
  const Samples prepared =
      chain.plan(preprocessing, {{key, ViewOfInput(GetPrimaryInputName())}}, GetDevice(),
                 [this](double done) { ReportProgress(kShareOfPreprocessing * done); });
  ReportWarnings(run);
  detail::require(prepared.size() == 1, "the preprocessing cuts ", prepared.size(),
                  " patches from the scan");

  WindowOptions windows = m_Options.windows;
  windows.progress = [this](std::int64_t done, std::int64_t all) {
    if (m_Options.windows.progress) m_Options.windows.progress(done, all);
    ReportProgress(kShareOfPreprocessing +
                   (kShareOfWindows * static_cast<double>(done) / static_cast<double>(all)));
  };
  Sample sample{{key, prepared.front().image(key)}};
  Image& mask = sample.image(key);
  mask.plan.make_contiguous(run);
  if (m_Options.device) mask.plan.move_to(run, *m_Options.device);
  detail::plan_scores(mask.plan, m_Networks, windows, m_Options.mask, run);
  Undoing(run, {.restores_values = false}).undo(*preprocessing, sample);
  ReportWarnings(run);
  detail::require_restored(mask, *GetPrimaryOutput());
  detail::plan_mask(mask.plan, m_Options.mask, run);
  mask.plan.flush(run);  // Slabs in another order would run windows twice.

  const DType dtype = GetOutputPorts().begin()->second.pixels->dtype;
  detail::ValueChecks(*preprocessing, key, run).cast(mask.plan, dtype);
  const std::vector<Tensor> buffers = ComputeBuffers({mask}, run);
  chain.save();
  ReportWarnings(run);
  FillOutputs(buffers);
}

void SegmentFilterBase::PrintSelf(std::ostream& out, ::itk::Indent indent) const {
  Superclass::PrintSelf(out, indent);
  out << indent << "Networks: " << m_Networks.size() << '\n'
      << indent
      << "Preprocessing: " << (m_Options.preprocessing ? m_Options.preprocessing->name() : "(none)")
      << '\n';
}

}  // namespace voxaug
