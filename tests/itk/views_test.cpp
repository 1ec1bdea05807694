#include <itkCyclicShiftImageFilter.h>
#include <itkIndexRange.h>
#include <itkRGBPixel.h>

#include "itk_test.h"
#include "voxaug/core/random.h"
#include "voxaug/pipeline/compose.h"
#include "voxaug/spatial/orientation.h"
#include "voxaug/utility/conversions.h"

namespace voxaug {
namespace {

/// ITK says where each voxel lies and what it holds.
template <class ItkImage, class Component>
void expect_same_voxels_in_same_places(const ItkImage& image, const Image& view,
                                       Component component) {
  constexpr int kRank = ItkImage::ImageDimension;
  const auto& region = image.GetBufferedRegion();
  for (const auto& index : itk::ImageRegionIndexRange<kRank>(region)) {
    Dims voxel{0};
    for (int axis = 0; axis < kRank; ++axis) voxel.push_back(index[axis] - region.GetIndex(axis));
    const auto lps = image.template TransformIndexToPhysicalPoint<double>(index);
    for (int row = 0; row < kRank; ++row) {
      double ras = view.meta.affine(row, 3);
      for (int axis = 0; axis < kRank; ++axis)
        ras += view.meta.affine(row, axis) * static_cast<double>(voxel[axis + 1]);
      ASSERT_NEAR(ras, row < 2 ? -lps[row] : lps[row], 1e-12);
    }
    for (; voxel[0] < view.channels(); ++voxel[0]) {
      auto expected = component(image.GetPixel(index), voxel[0]);
      ASSERT_EQ(view.tensor().at<decltype(expected)>(voxel), expected);
    }
  }
}

constexpr auto kScalar = [](auto pixel, std::int64_t) { return pixel; };
constexpr auto kVector = [](const auto& pixel, std::int64_t channel) { return pixel[channel]; };

TEST(FromItk, ViewsAVolumeWhoseRegionDoesNotStartAtZero) {
  const auto image = oblique_image<Volume>({5, 4, 3});
  const Image view = from_itk(image);
  EXPECT_EQ(view.tensor().data(), image->GetBufferPointer());
  EXPECT_EQ(view.tensor().shape(), (Dims{1, 5, 4, 3}));
  expect_same_voxels_in_same_places(*image, view, kScalar);
}

TEST(FromItk, ViewsTheBufferedPartOfALargerImage) {
  const auto image = oblique_image<Volume>({5, 4, 3});
  image->SetLargestPossibleRegion({{0, -9, 0}, {20, 20, 20}});
  EXPECT_EQ(from_itk(image).spatial_shape(), (Dims{5, 4, 3}));
  expect_same_voxels_in_same_places(*image, from_itk(image), kScalar);
}

TEST(FromItk, MakesChannelsOfComponents) {
  const auto vectors = oblique_image<Channels>({5, 4, 3}, 2);
  EXPECT_EQ(from_itk(vectors).tensor().shape(), (Dims{2, 5, 4, 3}));
  expect_same_voxels_in_same_places(*vectors, from_itk(vectors), kVector);
  const auto picture = oblique_image<itk::Image<itk::RGBPixel<std::uint8_t>, 2>>({5, 4}, 3);
  EXPECT_EQ(from_itk(picture).tensor().shape(), (Dims{3, 5, 4}));
  expect_same_voxels_in_same_places(*picture, from_itk(picture), kVector);
}

TEST(FromItk, KeepsTheBufferAlive) {
  auto image = oblique_image<Volume>({5, 4, 3});
  const Volume::PixelContainer* buffer = image->GetPixelContainer();
  const Image view = from_itk(image);
  image = nullptr;
  EXPECT_EQ(buffer->GetReferenceCount(), 1);
  EXPECT_EQ(view.tensor().at<float>({0, 4, 3, 2}), 59);
}

TEST(FromItk, KeepsTheVoxelsOfAFilterThatRunsAgain) {
  // Like a reader, it reuses its buffer for an image that fits, and frees it for a larger one.
  for (const itk::SizeValueType side : {3, 30}) {
    const auto filter = itk::CyclicShiftImageFilter<Volume, Volume>::New();
    const auto first = oblique_image<Volume>({5, 4, 3});
    filter->SetInput(first);
    filter->Update();
    const Image kept = from_itk(filter->GetOutput());
    filter->SetInput(oblique_image<Volume>({5, 4, side}));
    filter->SetShift({{1, 0, 0}});
    filter->UpdateLargestPossibleRegion();
    expect_same_voxels_in_same_places(*first, kept, kScalar);

    const Volume::Pointer output = filter->GetOutput();
    output->DisconnectPipeline();
    EXPECT_EQ(from_itk(output).tensor().data(), output->GetBufferPointer());
  }
}

TEST(FromItk, ComesOutOfAStepWithNothingToDoInCOrder) {
  const auto image = oblique_image<Volume>({5, 4, 3});
  for (const Image& result : {Compose::of()(from_itk(image)), CastToType({})(from_itk(image)),
                              Orientation({.axcodes = "LPI"})(from_itk(image))}) {
    EXPECT_TRUE(result.tensor().is_contiguous());
    expect_same_voxels_in_same_places(*image, result, kScalar);
  }
}

TEST(FromItk, RefusesAnImageWithoutVoxels) {
  const auto image = Volume::New();
  EXPECT_THAT([&] { from_itk(image); }, fails_with("call Update() or Allocate()"));
  image->SetRegions(Volume::SizeType{2, 2, 2});
  EXPECT_THAT([&] { from_itk(image); }, fails_with("call Update() or Allocate()"));
  EXPECT_THAT([] { from_itk(Volume::Pointer()); }, fails_with("is null"));
}

TEST(ToItk, GivesAViewBackWithoutACopyAndWithItsShear) {
  const auto image = oblique_image<Channels>({5, 4, 3}, 2);
  const auto back = to_itk<Channels>(from_itk(image), image->GetBufferedRegion().GetIndex());
  EXPECT_EQ(back->GetBufferPointer(), image->GetBufferPointer());
  EXPECT_EQ(back->GetBufferedRegion(), image->GetBufferedRegion());
  EXPECT_LT(back->GetOrigin().EuclideanDistanceTo(image->GetOrigin()), 1e-12);
  expect_same_voxels_in_same_places(*back, from_itk(image), kVector);
}

TEST(ToItk, KeepsTheTensorAlive) {
  Tensor memory = Tensor::empty({3, 4, 5, 1}, DType::kFloat32).permute({3, 2, 1, 0});
  const std::weak_ptr<void> owner = memory.owner();
  auto image = to_itk<Volume>(std::exchange(memory, {}));
  EXPECT_EQ(image->GetBufferPointer(), owner.lock().get());
  image = nullptr;
  EXPECT_TRUE(owner.expired());
}

TEST(ToItk, LosesNoBitOfAnAffine) {
  Random random(0);
  Image image(Tensor::empty({1, 1, 1, 1}, DType::kFloat32));
  for (int trial = 0; trial < 5000; ++trial) {
    for (int i = 0; i < 12; ++i) {
      const double entry = random.normal();
      image.meta.affine.values.at(i) = trial % 2 == 0 ? entry : static_cast<float>(entry);
    }
    ASSERT_EQ(from_itk(to_itk<Volume>(image)).meta.affine, image.meta.affine);
  }
}

TEST(ToItk, RefusesWhatTheTypeCannotHold) {
  const Tensor two_channels = Tensor::empty({2, 3, 3, 3}, DType::kFloat32);
  EXPECT_THAT([&] { to_itk<Volume>(two_channels); }, fails_with("use itk::VectorImage"));
  EXPECT_THAT([&] { to_itk<Volume>(two_channels.select(0, 0)); },
              fails_with("needs channels and then 3 spatial axes, got the shape (3, 3, 3)"));
  for (const double entry : {0.0, std::nan("")}) {
    Affine affine;
    affine(1, 1) = entry;
    EXPECT_THAT([&] { to_itk<Channels>({two_channels, affine}); }, fails_with("invertible"));
  }
}

using ToItkCopy = BackendTest;

TEST_P(ToItkCopy, ReordersAndConvertsFromAnyDevice) {
  const Affine affine = from_itk(oblique_image<Volume>({1, 1, 1})).meta.affine;
  const Image image(counting<std::int16_t>({2, 5, 4, 3}), affine);
  std::vector<float> numbers(120);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  expect_same_voxels_in_same_places(*to_itk<Channels>(image, context()),
                                    {Tensor::wrap(numbers.data(), {2, 5, 4, 3}), affine}, kVector);
}

VOXAUG_ON_BOTH_BACKENDS(ToItkCopy);

}  // namespace
}  // namespace voxaug
