// What ITK expects of any filter: grafts, progress, aborts, warnings, and no side effects before
// Update.

#include <itkImageToImageFilter.h>

#include "filter_test.h"
#include "voxaug/crop/crop_foreground.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/intensity/noise.h"
#include "voxaug/intensity/normalize_intensity.h"
#include "voxaug/io/image_file.h"
#include "voxaug/itk/pos_neg_crop_filter.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/spacing.h"

namespace voxaug {
namespace {

// NOLINTBEGIN(readability-identifier-naming): these are ITK's conventions.

/// A composite filter as ITK's software guide builds it.
class Composite final : public itk::ImageToImageFilter<Volume, Volume> {
 public:
  using Self = Composite;
  using Pointer = itk::SmartPointer<Self>;
  itkNewMacro(Self);

  PipelineFilter::Pointer inner = PipelineFilter::New();

 private:
  void GenerateOutputInformation() override {
    inner->SetInput("image", GetInput());
    inner->GetOutput<Volume>("image")->UpdateOutputInformation();
    GetOutput()->CopyInformation(inner->GetOutput<Volume>("image"));
  }
  void GenerateInputRequestedRegion() override {
    const_cast<Volume*>(GetInput())->SetRequestedRegionToLargestPossibleRegion();
  }
  void GenerateData() override {
    inner->GraftOutput("image", GetOutput());
    inner->Update();
    GraftOutput(inner->GetOutput<Volume>("image"));
  }
};

// NOLINTEND(readability-identifier-naming)

using Protocol = FilterTest;

TEST_P(Protocol, RunsInTheMiniPipelineOfACompositeFilter) {
  const auto composite = Composite::New();
  composite->SetInput(upstream->GetOutput());
  composite->inner->SetDevice(device());
  for (const double spacing : {1.3, 0.8, 2.0}) {
    const auto chain = chain_of(Spacing({.keys = "image", .pixdim = spacing}));
    composite->inner->SetPipeline(chain);
    composite->Modified();
    composite->UpdateLargestPossibleRegion();
    expect_identical(from_itk(composite->GetOutput()), direct(*chain, 0)[0].image("image"));
  }
}

TEST_P(Protocol, WritesIntoTheBufferOfAGraft) {
  const auto chain = chain_of(Flip({.keys = both()}));
  const Image expected = direct(*chain, 0)[0].image("image");
  const auto filter = filter_for(chain);
  const auto graft = oblique_image<Volume>(kSize);
  const float* buffer = graft->GetBufferPointer();
  EXPECT_THAT([&] { filter->GraftOutput(graft); }, itk_fails_with("there is no output 0"));
  const Volume* output = filter->GetOutput<Volume>("image");
  EXPECT_THAT([&] { filter->GraftOutput(nullptr); }, itk_fails_with("is null"));
  EXPECT_THAT([&] { filter->GraftOutput(label); }, itk_fails_with("cannot cast"));
  filter->Update();
  filter->GraftOutput(graft);
  filter->Update();
  EXPECT_EQ(output->GetBufferPointer(), buffer);
  expect_identical(from_itk(output), expected);

  filter->GraftOutput("image", image);  // In place.
  filter->Update();
  EXPECT_EQ(values<float>(from_itk(image).tensor()), values<float>(expected.tensor()));
}

TEST_P(Protocol, GraftsEachPatchOfACrop) {
  const auto filter = PosNegCropFilter<Volume>::New();
  filter->SetInput(image);
  filter->SetLabelImage(label);
  filter->SetDevice(device());
  filter->SetPatchSize({5, 4, 3});
  filter->SetNumberOfPatches(2);
  filter->Update();
  const Image expected_patch = from_itk(filter->GetOutput(1));
  const Image expected_label = from_itk(filter->GetLabelOutput(1));
  const auto patch = oblique_image<Volume>({5, 4, 3});
  const auto patch_label = oblique_image<Labels>({5, 4, 3});
  filter->GraftNthOutput(1, patch);
  filter->GraftNthLabelOutput(1, patch_label);
  filter->Update();
  EXPECT_EQ(values<float>(from_itk(patch).tensor()), values<float>(expected_patch.tensor()));
  EXPECT_EQ(values<std::uint8_t>(from_itk(patch_label).tensor()),
            values<std::uint8_t>(expected_label.tensor()));
}

TEST_P(Protocol, CanBeAbortedAtEachEventAndThenUpdates) {
  const ScratchFolder folder;
  const auto chain = chain_of(NormalizeIntensity({.keys = "image"}), Flip({.keys = both()}));
  for (const float fraction : {0.1F, 0.5F, 0.7F}) {
    std::filesystem::remove_all(folder.path());
    const auto filter = filter_for(chain_of(folder.save_step(), *chain));
    const Volume* output = filter->GetOutput<Volume>("image");
    filter->GetOutput<Labels>("label");
    ProgressLog log(*filter, fraction);
    int aborts = 0;
    filter->AddObserver(itk::AbortEvent(), [&](const itk::EventObject&) { ++aborts; });
    EXPECT_THROW(filter->Update(), itk::ProcessAborted);
    EXPECT_EQ(aborts, 1);
    EXPECT_THAT(folder.names(), testing::IsEmpty());
    log.fractions.clear();
    filter->Update();
    log.expect_rise_to_one();
    expect_identical(from_itk(output), direct(*chain, 0)[0].image("image"));
  }
}

TEST_P(Protocol, ComputesALargeOutputInSlabsWithTheSameResult) {
  const auto chain = chain_of(Spacing({.keys = "image", .pixdim = 0.06}), Flip({.keys = "image"}),
                              RandGaussianNoise({.keys = "image", .prob = 1}));
  const auto filter = filter_for(chain);
  const Volume* output = filter->GetOutput<Volume>("image");
  const ProgressLog log(*filter);
  filter->Update();
  EXPECT_THAT(log.fractions, testing::Contains(testing::FloatNear(0.75F, 0.01F)));
  expect_identical(from_itk(output), direct(*chain, 0)[0].image("image"));
}

TEST_P(Protocol, StillMergesStepsWhileItReportsProgress) {
  const auto crop = RandSpatialCrop({.keys = "image", .roi_size = 6});
  RandAffine::Options rotation{.keys = "image", .prob = 1, .rotate_range = 0.5};
  const Compose lazy(Compose::of(crop, RandAffine(rotation), RandAffine(rotation)).steps(),
                     {.lazy = true});
  rotation.surroundings = true;
  for (const auto& chain :
       {chain_of(lazy), chain_of(crop, Flip({.keys = "image"}), RandAffine(rotation))}) {
    const auto filter = filter_for(chain);
    const Volume* output = filter->GetOutput<Volume>("image");
    filter->Update();
    expect_identical(from_itk(output), direct(*chain, 0)[0].image("image"));
  }
}

TEST_P(Protocol, WarnsOnceForEachCaseWhoseLabelLiesOffItsImage) {
  const auto warnings_in_update = [](PipelineFilter& filter) {
    const std::string text = warnings_of([&] { filter.Update(); });
    int count = 0;
    for (auto at = text.find("different grids"); at != std::string::npos; ++count)
      at = text.find("different grids", at + 1);
    return count;
  };
  const Labels::PointType origin = label->GetOrigin();
  for (const auto& chain : {chain_of(), chain_of(Flip({.keys = both()})),
                            chain_of(Spacing({.keys = both(), .pixdim = 1.0})),
                            chain_of(Flip({.keys = both()}),
                                     CropForeground({.keys = both(), .source_key = "label"}))}) {
    const auto filter = filter_for(chain);
    filter->GetOutput<Volume>("image");
    filter->GetOutput<Volume>("label");
    for (const double shift : {0, 5, 0, 6}) {
      label->SetOrigin(origin + Labels::SpacingType(shift));
      EXPECT_EQ(warnings_in_update(*filter), shift == 0 ? 0 : 1) << chain->steps().size();
    }
    filter->SetPipeline(chain_of(ResampleToMatch({.keys = "image", .key_dst = "label"}), *chain));
    EXPECT_EQ(warnings_in_update(*filter), 0);
  }
}

TEST_P(Protocol, SavesOnceAndOnlyOnUpdate) {
  const Flip flip({.keys = both()});
  const Image flipped =
      flip(Sample{{"image", from_itk(image)}, {"label", from_itk(label)}}).front().image("image");
  for (const bool needs_voxels : {false, true}) {
    for (const bool is_in_choice : {false, true}) {
      const ScratchFolder folder;
      auto save = chain_of(folder.save_step());
      if (is_in_choice) save = chain_of(OneOf({chain_of(flip), save}, {0, 1}));
      const auto last = needs_voxels
                            ? chain_of(CropForeground({.keys = both(), .source_key = "label"}))
                            : chain_of(NormalizeIntensity({.keys = "image"}));
      upstream->GetOutput()->ReleaseData();
      const auto filter = filter_for(chain_of(flip, *save, *last));
      filter->GetOutput<Volume>("image");
      filter->UpdateOutputInformation();
      EXPECT_EQ(upstream_has_run(), needs_voxels);
      EXPECT_FALSE(std::filesystem::exists(folder.path()));
      filter->Update();
      filter->Update();
      ASSERT_THAT(folder.names(), testing::ElementsAre("0_trans.nrrd"));
      EXPECT_EQ(values<float>(load(folder.path() / "0_trans.nrrd").tensor()),
                values<float>(flipped.tensor()));
    }
  }
}

TEST_P(Protocol, PlansAgainIfItsInputWasOverwrittenAfterAnEarlyPlan) {
  const auto source = filter_for(chain_of());
  Volume* shared = source->GetOutput<Volume>("image");
  const auto chain = chain_of(CropForeground({.keys = both(), .source_key = "label"}));
  const auto filter = filter_for(chain);
  filter->SetInput("image", shared);
  const Volume* output = filter->GetOutput<Volume>("image");
  filter->UpdateOutputInformation();
  shared->FillBuffer(-1);  // These two are what an in-place filter does to its input.
  shared->ReleaseData();
  filter->Update();
  EXPECT_EQ(values<float>(from_itk(output).tensor()),
            values<float>(direct(*chain, 0)[0].image("image").tensor()));
}

VOXAUG_ON_BOTH_BACKENDS(Protocol);

}  // namespace
}  // namespace voxaug
