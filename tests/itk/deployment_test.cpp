// The filters that serve a trained model: InverseFilter, SegmentFilter and RoiFilter.

#include <itkImageRegionConstIteratorWithIndex.h>

#include "filter_test.h"
#include "voxaug/crop/crop_foreground.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/detection/roi.h"
#include "voxaug/intensity/normalize_intensity.h"
#include "voxaug/io/load_image.h"
#include "voxaug/itk/inverse_filter.h"
#include "voxaug/itk/roi_filter.h"
#include "voxaug/itk/segment_filter.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/post/invert.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/orientation.h"
#include "voxaug/spatial/resize.h"
#include "voxaug/spatial/spacing.h"
#include "voxaug/utility/axes.h"
#include "voxaug/utility/conversions.h"
#include "voxaug/utility/lambda.h"

namespace voxaug {
namespace {

template <class ItkImage>
void expect_grid_of(const Volume& original, const ItkImage& image) {
  EXPECT_EQ(image.GetLargestPossibleRegion(), original.GetLargestPossibleRegion());
  EXPECT_EQ(image.GetOrigin(), original.GetOrigin());
  EXPECT_EQ(image.GetSpacing(), original.GetSpacing());
  EXPECT_EQ(image.GetDirection(), original.GetDirection());
}

/// An image on the grid of `like`, whose buffer counts up.
template <class ItkImage>
ItkImage::Pointer prediction_for(Volume* like, int channels = 1) {
  like->UpdateOutputInformation();
  const auto prediction =
      oblique_image<ItkImage>(like->GetLargestPossibleRegion().GetSize(), channels);
  prediction->CopyInformation(like);
  prediction->SetRegions(like->GetLargestPossibleRegion());
  prediction->SetNumberOfComponentsPerPixel(channels);
  return prediction;
}

class Inverse : public FilterTest {
 protected:
  static std::shared_ptr<Compose> preprocessing() {
    return chain_of(NormalizeIntensity({.keys = "image"}),
                    Orientation({.keys = "image", .axcodes = "RAS"}),
                    Spacing({.keys = "image", .pixdim = 0.9}),
                    RandAffine({.keys = "image", .prob = 1, .rotate_range = 0.3}),
                    Resize({.keys = "image", .spatial_size = {9, 11, 13}}),
                    RandSpatialCrop({.keys = "image", .roi_size = 7}));
  }

  template <class ItkImage>
  InverseFilter<ItkImage>::Pointer inverse_of(const Volume* output, const ItkImage* prediction) {
    const auto inverse = InverseFilter<ItkImage>::New();
    inverse->SetDevice(device());
    inverse->SetForwardOutput(output);
    inverse->SetInput(prediction);
    return inverse;
  }

  /// The result without ITK.
  Tensor inverted(const Image& prediction, std::uint32_t seed, bool nearest) const {
    const auto chain = preprocessing();
    chain->seed(seed);
    Image scan = from_itk(image);
    scan.meta.traced = true;
    Sample sample = (*chain)(Sample{{"image", scan}}).front();
    sample.set("prediction", prediction);
    const Invert invert({.keys = "prediction",
                         .transform = chain,
                         .orig_keys = Keys("image"),
                         .nearest_interp = nearest});
    return invert(sample).front().image("prediction").tensor();
  }
};

TEST_P(Inverse, TakesScoresBackAsInvertDoesForEachRun) {
  const auto forward = filter_for(preprocessing());
  auto* patch = forward->GetOutput<Volume>("image");
  const auto inverse = inverse_of<Channels>(patch, nullptr);
  for (const std::uint32_t seed : {1, 2}) {
    forward->SetSeed(seed);
    const auto scores = prediction_for<Channels>(patch, 3);
    inverse->SetInput(scores);
    inverse->Update();
    expect_grid_of(*image, *inverse->GetOutput());
    EXPECT_EQ(values<float>(from_itk(inverse->GetOutput()).tensor()),
              values<float>(inverted(from_itk(scores), seed, /*nearest=*/false)));
  }
}

TEST_P(Inverse, TakesALabelMapBackByTheNearestNeighbour) {
  const auto forward = filter_for(preprocessing());
  auto* patch = forward->GetOutput<Volume>("image");
  const auto classes = prediction_for<Labels>(patch);
  const auto inverse = inverse_of<Labels>(patch, classes);
  inverse->UpdateOutputInformation();
  EXPECT_FALSE(upstream_has_run());
  expect_grid_of(*image, *inverse->GetOutput());
  inverse->Update();
  EXPECT_EQ(values<std::uint8_t>(from_itk(inverse->GetOutput()).tensor()),
            values<std::uint8_t>(inverted(from_itk(classes), 0, /*nearest=*/true)));
}

TEST_P(Inverse, RestoresALabelThroughAChoiceAndACropThatNeedsVoxels) {
  const ScratchFolder folder;
  const auto flip_and_save = chain_of(Flip({.keys = both()}), folder.save_step());
  auto forward = filter_for(chain_of(LoadImage({.keys = both(), .ensure_channel_first = true}),
                                     CropForeground({.keys = both(), .source_key = "label"}),
                                     OneOf({flip_and_save})));
  const auto inverse =
      inverse_of<Labels>(forward->GetOutput<Volume>("image"), forward->GetOutput<Labels>("label"));
  forward = nullptr;
  inverse->Update();
  expect_identical(from_itk(inverse->GetOutput()), from_itk(label));
}

TEST_P(Inverse, RefusesAChainThatDropsAnAxis) {
  using Slice = itk::Image<float, 2>;
  const auto forward = filter_for(chain_of(Resize({.keys = "image", .spatial_size = {9, 11, 1}}),
                                           SqueezeDim({.keys = "image", .dim = 3})));
  auto* slice = forward->GetOutput<Slice>("image");
  const auto inverse = InverseFilter<Slice>::New();
  inverse->SetForwardOutput(slice);
  inverse->SetInput(slice);
  EXPECT_THAT([&] { inverse->Update(); }, itk_fails_with("drops an axis"));
}

TEST_P(Inverse, NamesWhatIsWrong) {
  const auto forward = filter_for(preprocessing());
  const Volume::Pointer patch = forward->GetOutput<Volume>("image");
  const auto inverse = inverse_of<Labels>(nullptr, prediction_for<Labels>(patch));
  const auto update = [&] { inverse->Update(); };
  EXPECT_THAT(update, itk_fails_with("ForwardOutput is required"));
  inverse->SetForwardOutput(upstream->GetOutput());
  EXPECT_THAT(update, itk_fails_with("not connected to a PipelineFilter"));
  inverse->SetForwardOutput(patch);
  forward->SetSeed(5);  // The prediction is now of another patch.
  EXPECT_THAT(update, itk_fails_with("not on the grid of the forward output"));
  const auto mirror = [](Image given) {
    given.flip(0);
    return given;
  };
  forward->SetPipeline(chain_of(Lambda({.keys = "image", .func = mirror})));
  inverse->SetInput(prediction_for<Labels>(patch));
  const auto warnings = warnings_of([&] { EXPECT_THAT(update, itk_fails_with("off the grid")); });
  EXPECT_THAT(warnings, testing::HasSubstr("Lambdad: it has no inverse"));
  patch->DisconnectPipeline();
  EXPECT_THAT(update, itk_fails_with("do not disconnect"));
}

TEST_P(Inverse, UpdatesAfterTheForwardFilterWasAborted) {
  const auto forward = filter_for(chain_of(Flip({.keys = both()})));
  const auto inverse =
      inverse_of<Labels>(forward->GetOutput<Volume>("image"), forward->GetOutput<Labels>("label"));
  ProgressLog log(*forward, /*abort_from=*/0.1F);
  EXPECT_THROW(inverse->Update(), itk::ProcessAborted);
  inverse->Update();
  expect_identical(from_itk(inverse->GetOutput()), from_itk(label));
}

TEST_P(Inverse, WritesIntoAGraft) {
  const auto forward = filter_for(chain_of(Flip({.keys = both()})));
  const auto inverse =
      inverse_of<Labels>(forward->GetOutput<Volume>("image"), forward->GetOutput<Labels>("label"));
  const auto graft = oblique_image<Labels>(kSize);
  inverse->GraftOutput(graft);
  inverse->Update();
  expect_identical(from_itk(graft), from_itk(label));
}

VOXAUG_ON_BOTH_BACKENDS(Inverse);

class Segment : public FilterTest {
 protected:
  Segment() {
    filter->SetInput(upstream->GetOutput());
    filter->SetDevice(device());
    filter->SetNetworks({network});
    filter->SetOptions(options);
  }

  void expect_mask_of_segment(const Labels* mask) {
    const std::vector<std::uint8_t> expected =
        values<std::uint8_t>(segment(from_itk(image), {network}, options).tensor());
    EXPECT_THAT(expected, testing::IsSupersetOf({0, 9}));
    EXPECT_EQ(values<std::uint8_t>(from_itk(mask).tensor()), expected);
  }

  int calls = 0;
  /// Finds what is brighter than the mean.
  Network network = [this](const Tensor& windows) {
    ++calls;
    return windows;
  };
  SegmentOptions options{
      .preprocessing = chain_of(CropForeground({.keys = "image", .source_key = "image"}),
                                NormalizeIntensity({.keys = "image"}),
                                Orientation({.keys = "image", .axcodes = "RAS"}),
                                Spacing({.keys = "image", .pixdim = 0.9})),
      .windows = {.roi_size = 8},
      .mask = {.labels = {9}}};
  SegmentFilter<Volume>::Pointer filter = SegmentFilter<Volume>::New();
};

TEST_P(Segment, GivesTheMaskOfSegmentOnTheGridOfTheScan) {
  filter->UpdateOutputInformation();
  EXPECT_FALSE(upstream_has_run());
  EXPECT_EQ(calls, 0);
  expect_grid_of(*image, *filter->GetOutput());
  filter->Update();
  const int calls_of_filter = std::exchange(calls, 0);
  expect_mask_of_segment(filter->GetOutput());
  EXPECT_EQ(calls_of_filter, calls);
}

TEST_P(Segment, TakesItsInputInPlaceOfAFileAndWritesIntoAGraft) {
  SegmentOptions loading = options;
  loading.preprocessing = chain_of(LoadImage({.keys = "image", .ensure_channel_first = true}),
                                   dynamic_cast<const Compose&>(*options.preprocessing));
  filter->SetOptions(loading);
  filter->GraftOutput(label);
  filter->Update();
  expect_mask_of_segment(label);
}

TEST_P(Segment, ReportsEachWindowAndStopsBetweenTwo) {
  ProgressLog log(*filter, /*abort_from=*/0.3F);
  EXPECT_THROW(filter->Update(), itk::ProcessAborted);
  const int calls_until_abort = std::exchange(calls, 0);
  log.fractions.clear();
  filter->Update();
  EXPECT_LT(calls_until_abort, calls / 2);
  EXPECT_GT(log.fractions.size(), calls);
  log.expect_rise_to_one();
  expect_mask_of_segment(filter->GetOutput());
}

TEST_P(Segment, NamesWhatIsWrong) {
  const auto update = [&] { filter->Update(); };
  options.mask.labels = {300};
  filter->SetOptions(options);
  EXPECT_THAT(warnings_of(update), testing::HasSubstr("300 does not fit uint8"));
  options.mask.labels = {1, 2};
  filter->SetOptions(options);
  EXPECT_THAT(update, itk_fails_with("SegmentFilter: there are 2 labels"));
  filter->SetOptions(
      {.preprocessing = chain_of(Flip({.keys = "image"}), ToNumpy({.keys = "image"})),
       .windows = options.windows});
  EXPECT_THAT(update, itk_fails_with("drops the geometry"));
  filter->SetNetworks({});
  EXPECT_THAT(update, itk_fails_with("call SetNetworks"));
}

VOXAUG_ON_BOTH_BACKENDS(Segment);

class Roi : public FilterTest {
 protected:
  using Box = RoiFilter<Volume>::Box;

  Roi() {
    filter->SetInput(upstream->GetOutput());
    filter->SetDevice(device());
    filter->SetOutputSize({3, 2, 4});
  }

  static Box fractional_box() {
    Box box;
    std::ranges::copy(std::array{4.25, -0.75, 5.75}, box.low.begin());
    std::ranges::copy(std::array{12.0, 6.25, 10.25}, box.high.begin());
    return box;
  }

  RoiFilter<Volume>::Pointer filter = RoiFilter<Volume>::New();
  const Volume::RegionType region{{5, 0, 6}, {3, 2, 4}};
};

TEST_P(Roi, GivesTheBinsOfRoiAlignAndRoiPool) {
  filter->SetBoxes({Box::Of(region), fractional_box()});
  filter->UpdateOutputInformation();
  EXPECT_FALSE(upstream_has_run());
  // Contiguous, as the filter makes it: on a GPU the last bits depend on the layout.
  const Tensor features = on_device(on_host(from_itk(image).tensor())).unsqueeze(0);
  std::array corners{1.75, 1.75, 1.25, 9.5, 8.75, 5.75};
  const Rois rois = Rois::per_image({on_device(Tensor::wrap(corners.data(), {1, 6}))});
  const auto bins = [&] {
    filter->Update();
    return values<float>(from_itk(filter->GetOutput(1)).tensor());
  };
  filter->SetSamplingRatio(2);
  EXPECT_EQ(bins(), values<float>(roi_align(features, rois,
                                            {.output_size = {3, 2, 4},
                                             .sampling_ratio = 2,
                                             .aligned = true,
                                             .axis_order = AxisOrder::kArray},
                                            context())));
  filter->SetSamplingRatio(0);
  filter->UseMaximumOn();
  EXPECT_EQ(bins(),
            values<float>(roi_pool(
                features, rois,
                {.output_size = {3, 2, 4}, .exclusive_end = true, .axis_order = AxisOrder::kArray},
                context())));
}

// The image is linear in its index, so the mean of a bin is the value at its centre.
TEST_P(Roi, PutsEachBinAtItsPlaceInTheWorld) {
  filter->SetBoxes({fractional_box(), Box::Of(region)});
  const auto graft = oblique_image<Volume>({3, 2, 4});
  filter->GraftNthOutput(1, graft);
  filter->Update();
  EXPECT_EQ(graft->GetPixel({3, -2, 5}), image->GetPixel(region.GetIndex()));
  for (const Volume* bins : {filter->GetOutput(0), filter->GetOutput(1)}) {
    itk::ImageRegionConstIteratorWithIndex<Volume> bin(bins, bins->GetBufferedRegion());
    for (; !bin.IsAtEnd(); ++bin) {
      const auto at = image->TransformPhysicalPointToContinuousIndex<double>(
          bins->TransformIndexToPhysicalPoint<double>(bin.GetIndex()));
      EXPECT_NEAR(bin.Get(), (at[0] - 3) + (14 * (at[1] + 2)) + (14 * 12 * (at[2] - 5)), 1e-3);
    }
  }
}

TEST_P(Roi, PoolsEachComponentOfAVectorImage) {
  using Features = itk::VectorImage<std::int16_t, 2>;
  const auto pool = RoiFilter<Features>::New();
  pool->SetInput(oblique_image<Features>({4, 3}, 2));
  pool->SetDevice(device());
  pool->SetBoxes({RoiFilter<Features>::Box::Of({{3, -2}, {4, 2}})});
  pool->SetOutputSize({2, 1});
  pool->UseMaximumOn();
  pool->Update();
  EXPECT_THAT(std::span(pool->GetOutput()->GetBufferPointer(), 4),
              testing::ElementsAre(10, 11, 14, 15));
}

TEST_P(Roi, TakesAnyNumberOfBoxesAndNamesWhatIsWrong) {
  const auto update = [&] { filter->Update(); };
  for (const unsigned count : {0, 12, 0, 2}) {
    filter->SetBoxes(std::vector(count, Box::Of(region)));
    update();
    EXPECT_THAT([&] { filter->GetOutput(count); }, itk_fails_with("there is no box"));
    for (unsigned box = 0; box < count; ++box)
      EXPECT_EQ(filter->GetOutput(box)->GetPixel({}), image->GetPixel(region.GetIndex()));
  }
  filter->SetOutputSize({});
  EXPECT_THAT(update, itk_fails_with("output_size must be"));
  filter->SetBoxes({Box::Of(region), Box::Of({{5, 0, 6}, {3, 0, 4}})});
  EXPECT_THAT(update, itk_fails_with("box 1 must be finite, with its low corner below"));
  filter->UseMaximumOn();
  filter->SetSamplingRatio(2);
  EXPECT_THAT(update, itk_fails_with("SamplingRatio is for RoI align"));
}

VOXAUG_ON_BOTH_BACKENDS(Roi);

}  // namespace
}  // namespace voxaug
