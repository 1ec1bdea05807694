#pragma once

#include <itkChangeInformationImageFilter.h>

#include <filesystem>

#include "itk_test.h"
#include "voxaug/io/save_image.h"
#include "voxaug/itk/pipeline_filter.h"
#include "voxaug/pipeline/compose.h"

namespace voxaug {

inline constexpr Volume::SizeType kSize{14, 12, 8};

inline Keys both() { return {"image", "label"}; }

template <class... Steps>
std::shared_ptr<Compose> chain_of(Steps... steps) {
  return std::make_shared<Compose>(Compose::of(std::move(steps)...));
}

/// The image comes through a filter of ITK's, which shows whether anything has been updated.
class FilterTest : public BackendTest {
 protected:
  FilterTest() { upstream->SetInput(image); }

  PipelineFilter::Pointer filter_for(std::shared_ptr<Transform> pipeline) const {
    const auto filter = PipelineFilter::New();
    filter->SetPipeline(std::move(pipeline));
    filter->SetDevice(device());
    filter->SetInput("image", upstream->GetOutput());
    filter->SetInput("label", label);
    return filter;
  }

  /// The result on the CPU, without ITK.
  Samples direct(Transform& transform, std::uint32_t seed) const {
    transform.seed(seed);
    return transform(Sample{{"image", from_itk(image)}, {"label", from_itk(label)}});
  }

  bool upstream_has_run() const { return upstream->GetOutput()->GetBufferPointer() != nullptr; }

  Volume::Pointer image = oblique_image<Volume>(kSize);
  Labels::Pointer label = oblique_label(kSize);
  itk::ChangeInformationImageFilter<Volume>::Pointer upstream =
      itk::ChangeInformationImageFilter<Volume>::New();
};

/// What `action` sends to ITK's output window.
inline std::string warnings_of(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

/// Notes a filter's progress events, and aborts it once, at the first that reaches `abort_from`.
struct ProgressLog {
  explicit ProgressLog(itk::ProcessObject& filter, float abort_from = 2) : limit(abort_from) {
    filter.AddObserver(itk::ProgressEvent(), [this, &filter](const itk::EventObject&) {
      fractions.push_back(filter.GetProgress());
      if (fractions.back() < limit) return;
      limit = 2;
      filter.AbortGenerateDataOn();
    });
  }

  void expect_rise_to_one() const {
    ASSERT_FALSE(fractions.empty());
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
    EXPECT_EQ(std::ranges::count(fractions, 1.0F), 1);
  }

  float limit;
  std::vector<float> fractions;
};

/// A folder for a `SaveImage` step, which is removed after the test.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  /// Names its files by their number: 0_trans.nrrd, and so on.
  SaveImage save_step() const {
    return SaveImage({.keys = "image",
                      .output_dir = path_,
                      .output_ext = ".nrrd",
                      .separate_folder = false,
                      .print_log = false});
  }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(path_, absent))
      found.push_back(entry.path().filename());
    return found;
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_ = detail::concat(testing::TempDir(), "voxaug_itk_", getpid());
};

}  // namespace voxaug
