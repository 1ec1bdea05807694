#include "filter_test.h"
#include "own_gain.h"
#include "voxaug/config.h"
#include "voxaug/crop/crop_foreground.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/intensity/noise.h"
#include "voxaug/intensity/normalize_intensity.h"
#include "voxaug/intensity/smooth.h"
#include "voxaug/io/load_image.h"
#include "voxaug/itk/pipeline_filter.h"
#include "voxaug/itk/pos_neg_crop_filter.h"
#include "voxaug/pipeline/compose.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/orientation.h"
#include "voxaug/spatial/spacing.h"
#include "voxaug/utility/axes.h"
#include "voxaug/utility/conversions.h"

namespace voxaug {
namespace {

using testing::HasSubstr;

/// Random throughout, with statistics and a filter, but with no shape that depends on the voxels.
std::shared_ptr<Compose> augmentation() {
  const Each<Interpolation> modes{Interpolation::kLinear, Interpolation::kNearest};
  return chain_of(Orientation({.keys = both(), .axcodes = "RAS"}),
                  Spacing({.keys = both(), .pixdim = 0.9, .mode = modes}),
                  NormalizeIntensity({.keys = "image"}),
                  RandSpatialCropSamples({.keys = both(), .roi_size = {6, 7, 8}, .num_samples = 2}),
                  RandGaussianSmooth({.keys = "image", .prob = 1}),
                  RandAffine({.keys = both(), .prob = 1, .rotate_range = 0.5, .mode = modes}),
                  RandGaussianNoise({.keys = "image", .prob = 1}));
}

/// Reads its voxels on the host by their address, as a user's first transform may.
class CountingRuns final : public Transform {
 public:
  explicit CountingRuns(int& runs) : Transform("CountingRuns"), runs_(&runs) {}
  std::vector<std::string> inputs() const override { return {"image"}; }

 private:
  void apply(Sample& sample, Run& run) const override {
    EXPECT_NE(sample.image("image").plan.resolve(run).data(), nullptr);
    ++*runs_;
  }

  int* runs_;
};

using Pipeline = FilterTest;

TEST_P(Pipeline, GivesWhatTheChainGivesFromTheSameSeed) {
  const auto filter = filter_for(augmentation());
  for (const std::uint32_t seed : {7, 8, 7}) {
    filter->SetSeed(seed);
    const Samples expected = direct(*augmentation(), seed);
    for (unsigned patch = 0; patch < 2; ++patch) {
      const Volume* patch_image = filter->GetOutput<Volume>("image", patch);
      const Labels* patch_label = filter->GetOutput<Labels>("label", patch);
      filter->Update();
      expect_identical(from_itk(patch_image), expected[patch].image("image"));
      expect_identical(from_itk(patch_label), expected[patch].image("label"));
    }
  }
}

TEST_P(Pipeline, RunsAUsersRegisteredTransformFromAPipelineFile) {
  register_transform<Gain>();
  const auto filter =
      filter_for(parse_config(R"([{"_target_": "Gaind", "keys": "image", "gain": 3}])"));
  const Volume* output = filter->GetOutput<Volume>("image");
  filter->Update();
  std::vector<float> expected = values<float>(from_itk(image).tensor());
  for (float& value : expected) value *= 3;
  EXPECT_EQ(values<float>(from_itk(output).tensor()), expected);
}

TEST_P(Pipeline, WarnsOfValuesThatItsOutputCannotHold) {
  const auto filter = filter_for(chain_of(Flip({.keys = both()})));
  const auto update = [&] { filter->Update(); };
  filter->GetOutput<Labels>("label");
  EXPECT_EQ(warnings_of(update), "");
  filter->GetOutput<Labels>("image");
  EXPECT_THAT(warnings_of(update), HasSubstr("does not fit uint8"));
}

TEST_P(Pipeline, KnowsItsOutputInformationWithoutUpdatingAnything) {
  const auto filter =
      filter_for(chain_of(ToDevice({.keys = both(), .device = device()}), *augmentation()));
  const Volume* output = filter->GetOutput<Volume>("image", 1);
  filter->UpdateOutputInformation();
  EXPECT_FALSE(upstream_has_run());
  EXPECT_EQ(output->GetLargestPossibleRegion().GetSize(), (Volume::SizeType{6, 7, 8}));
  const Affine announced = detail::itk_grid(*output, detail::ItkRegion::kLargest).affine;
  filter->Update();
  EXPECT_TRUE(upstream_has_run());
  EXPECT_EQ(from_itk(output).meta.affine, announced);
}

TEST_P(Pipeline, RunsEarlyAndOnceWhereTheShapeDependsOnTheVoxels) {
  int runs = 0;
  CropForeground crop({.keys = both(), .source_key = "label"});
  const auto filter = filter_for(chain_of(CountingRuns(runs), crop));
  const Volume* output = filter->GetOutput<Volume>("image");
  filter->UpdateOutputInformation();
  EXPECT_EQ(output->GetLargestPossibleRegion().GetSize(), (Volume::SizeType{4, 3, 2}));
  filter->Update();
  filter->Update();
  EXPECT_EQ(runs, 1);
  expect_identical(from_itk(output), direct(crop, 0)[0].image("image"));

  label->SetPixel({3 + 13, -2 + 3, 5 + 2}, 1);
  label->Modified();
  filter->Update();
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(output->GetBufferedRegion().GetSize(), (Volume::SizeType{10, 3, 2}));
}

TEST_P(Pipeline, UpdatesOnlyAfterAChange) {
  const auto filter = filter_for(augmentation());
  const Volume* output = filter->GetOutput<Volume>("image");
  const auto runs_again = [&] {
    const auto before = output->GetUpdateMTime();
    filter->Update();
    return output->GetUpdateMTime() != before;
  };
  EXPECT_TRUE(runs_again());
  filter->SetSeed(filter->GetSeed());
  filter->SetDevice(filter->GetDevice());
  filter->SetPipeline(filter->GetPipeline());
  filter->SetInput("label", filter->GetInput<Labels>("label"));
  EXPECT_EQ(filter->GetOutput<Volume>("image"), output);
  EXPECT_FALSE(runs_again());
  filter->SetSeed(1);
  EXPECT_TRUE(runs_again());
  image->Modified();
  EXPECT_TRUE(runs_again());
  filter->SetPipeline(augmentation());
  EXPECT_TRUE(runs_again());
}

TEST_P(Pipeline, GivesTheWholeOutputForAnyRequestAndLeavesItsInputAlone) {
  const auto filter = filter_for(chain_of());
  const Volume::Pointer output = filter->GetOutput<Volume>("image");
  output->SetRequestedRegion({{1, 1, 1}, {2, 2, 2}});
  output->Update();
  expect_identical(from_itk(output), from_itk(image));
  EXPECT_NE(output->GetBufferPointer(), image->GetBufferPointer());

  output->DisconnectPipeline();
  EXPECT_NE(filter->GetOutput<Volume>("image"), output.GetPointer());
  filter->Update();
  expect_identical(from_itk(filter->GetOutput<Volume>("image")), from_itk(output));
}

TEST_P(Pipeline, TakesInputsInPlaceOfFiles) {
  const auto channels = oblique_image<itk::VectorImage<std::int16_t, 3>>(kSize, 3);
  const Spacing spacing({.keys = both(), .pixdim = 1.3});
  const Sample expected =
      spacing(Sample{{"image", from_itk(channels)}, {"label", from_itk(label)}}).front();
  for (const auto& loading :
       {chain_of(LoadImage({.keys = both(), .ensure_channel_first = true})),
        chain_of(LoadImage({.keys = both()}), EnsureChannelFirst({.keys = both()})),
        chain_of(LoadImage({.keys = both()}), EnsureChannelFirst({.keys = "image"}),
                 EnsureChannelFirst({.keys = "label", .channel_dim = ChannelDim{}})),
        chain_of(EnsureChannelFirst({.keys = both()}))}) {
    const auto filter = filter_for(chain_of(*loading, spacing));
    filter->SetInput("image", channels);
    const Channels* image_output = filter->GetOutput<Channels>("image");
    const Volume* label_output = filter->GetOutput<Volume>("label");
    filter->Update();
    expect_identical(from_itk(image_output), expected.image("image"));
    expect_identical(from_itk(label_output), expected.image("label"));
  }
}

TEST_P(Pipeline, RunsAnArrayTransformInTwoDimensions) {
  using Slice = itk::Image<std::int16_t, 2>;
  const auto slice = oblique_image<Slice>({4, 3});
  const auto filter = PipelineFilter::New();
  filter->SetPipeline(std::make_shared<Flip>(Flip::Options{}));
  filter->SetDevice(device());
  filter->SetInput(kArrayKey, slice);
  const Slice* output = filter->GetOutput<Slice>(kArrayKey);
  filter->Update();
  EXPECT_EQ(output->GetPixel({0, 0}), 11);
  EXPECT_LT(
      output->GetOrigin().EuclideanDistanceTo(slice->TransformIndexToPhysicalPoint<double>({6, 0})),
      1e-12);
}

TEST_P(Pipeline, ThrowsItksExceptionsAndRecovers) {
  const auto filter = filter_for(nullptr);
  const auto update = [&] { filter->Update(); };
  EXPECT_THAT(update, itk_fails_with("call GetOutput"));
  filter->GetOutput<Volume>("image", 1);
  EXPECT_THAT(update, itk_fails_with("call SetPipeline"));
  filter->SetPipeline(chain_of());
  EXPECT_THAT(update, itk_fails_with("from sample 1, but the pipeline gives 1"));
  filter->SetPipeline(chain_of(LoadImage({.keys = "mask"})));
  EXPECT_THAT(update, itk_fails_with("loads 'mask', but there is no such input"));
  filter->SetPipeline(chain_of(LoadImage({.keys = "image", .reverse_indexing = true})));
  EXPECT_THAT(update, itk_fails_with("reverse_indexing"));
  filter->SetPipeline(augmentation());
  filter->SetInput<Labels>("label", nullptr);
  EXPECT_THAT(update, itk_fails_with("Orientationd: the sample has no key 'label'"));
  filter->SetInput("label", label);
  filter->SetInput("image", oblique_image<Channels>(kSize, 2));
  EXPECT_THAT(update, itk_fails_with("the output 'image': the shape (2, 6, 7, 8) has 2 channels"));
  filter->SetInput("image", image);
  filter->SetDevice(Device::cuda(99));
  EXPECT_THAT(update, itk_fails_with(built_with_cuda() ? "GPU" : "no CUDA backend"));
  filter->SetDevice(device());
  EXPECT_NO_THROW(update());
}

TEST_P(Pipeline, PrintsItsSettings) {
  const auto filter = filter_for(augmentation());
  filter->SetSeed(42);
  std::ostringstream text;
  filter->Print(text);
  EXPECT_THAT(text.str(), testing::AllOf(HasSubstr("PipelineFilter"), HasSubstr("Seed: 42"),
                                         HasSubstr(detail::concat("Device: ", device())),
                                         HasSubstr("RandAffined")));
}

VOXAUG_ON_BOTH_BACKENDS(Pipeline);

class PosNegCrop : public FilterTest {
 protected:
  PosNegCrop() {
    filter->SetInput(upstream->GetOutput());
    filter->SetLabelImage(label);
    filter->SetDevice(device());
    filter->SetPatchSize({5, 4, 3});
  }

  PosNegCropFilter<Volume>::Pointer filter = PosNegCropFilter<Volume>::New();
};

TEST_P(PosNegCrop, GivesThePatchesOfTheTransform) {
  filter->SetSeed(3);
  filter->SetPositiveWeight(2);
  filter->SetNegativeWeight(3);
  filter->UseImageThresholdOn();
  filter->SetImageThreshold(1000);
  for (const int count : {6, 2, 4}) {
    filter->SetNumberOfPatches(count);
    filter->Update();
    EXPECT_EQ(filter->GetNumberOfIndexedOutputs(), count);
    RandCropByPosNegLabel crop({.keys = both(),
                                .spatial_size = {5, 4, 3},
                                .pos = 2,
                                .neg = 3,
                                .num_samples = count,
                                .image_key = "image",
                                .image_threshold = 1000});
    const Samples expected = direct(crop, 3);
    for (int patch = 0; patch < count; ++patch) {
      expect_identical(from_itk(filter->GetOutput(patch)), expected[patch].image("image"));
      expect_identical(from_itk(filter->GetLabelOutput(patch)), expected[patch].image("label"));
    }
  }
}

TEST_P(PosNegCrop, LeavesEachPatchWhereItWasInTheWorld) {
  filter->SetNumberOfPatches(5);
  filter->SetNegativeWeight(0);
  filter->GetLabelOutput(4)->Update();
  for (unsigned patch = 0; patch < 5; ++patch) {
    const Volume* output = filter->GetOutput(patch);
    const Volume::IndexType centre{2, 2, 1};
    const auto point = output->TransformIndexToPhysicalPoint<double>(centre);
    EXPECT_EQ(output->GetPixel(centre),
              image->GetPixel(image->TransformPhysicalPointToIndex(point)));
    EXPECT_EQ(filter->GetLabelOutput(patch)->GetPixel(centre), 1);
  }
}

TEST_P(PosNegCrop, NamesWhatIsWrong) {
  const auto update = [&] { filter->Update(); };
  EXPECT_THAT([&] { filter->SetNumberOfPatches(0); }, itk_fails_with("at least 1"));
  EXPECT_THAT([&] { filter->GetOutput(1); }, itk_fails_with("there is no patch 1"));
  filter->SetPatchSize({20, 4, 0});
  EXPECT_THAT(update, itk_fails_with("does not fit"));
  filter->AllowSmallerOn();
  filter->Update();
  EXPECT_EQ(filter->GetOutput()->GetBufferedRegion().GetSize(), (Volume::SizeType{14, 4, 8}));
  filter->SetPositiveWeight(-1);
  EXPECT_THAT(update, itk_fails_with("not negative"));
  label->SetOrigin(label->GetOrigin() + Labels::SpacingType(0.01));
  EXPECT_THAT(update, itk_fails_with("does not occupy the physical space"));
  filter->SetLabelImage(nullptr);
  EXPECT_THAT(update, itk_fails_with("LabelImage is required"));
}

TEST_P(PosNegCrop, PrintsItsSettings) {
  std::ostringstream text;
  filter->Print(text);
  EXPECT_THAT(text.str(), HasSubstr("PatchSize: [5, 4, 3]"));
}

VOXAUG_ON_BOTH_BACKENDS(PosNegCrop);

}  // namespace
}  // namespace voxaug
