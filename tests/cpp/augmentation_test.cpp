// What the augmentations cost, and that they read well from C++.

#include "backend_test.h"
#include "voxaug/crop/center_crop.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/intensity/contrast.h"
#include "voxaug/intensity/noise.h"
#include "voxaug/intensity/scale_intensity.h"
#include "voxaug/intensity/scale_percentiles.h"
#include "voxaug/intensity/smooth.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/spatial/affine.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/spatial/spacing.h"

namespace voxaug {
namespace {

using testing::ElementsAre;

class AugmentationTest : public BackendTest {
 protected:
  Counters cost_of(const Transform& chain, int samples) {
    const Sample sample{{"image", counting<float>({1, 20, 21, 22})},
                        {"label", counting<std::uint8_t>({1, 20, 21, 22})}};
    Context counted;
    chain.batch(Samples(samples, sample), counted);
    return counted.counters();
  }

  static Compose affine_chain() {
    const Keys both{"image", "label"};
    return Compose::of(RandSpatialCropSamples({.keys = both, .roi_size = 12, .num_samples = 2}),
                       RandAffine({.keys = both,
                                   .prob = 1,
                                   .rotate_range = {0.5, 0.5, 0.5},
                                   .mode = {Interpolation::kLinear, Interpolation::kNearest}}),
                       RandFlip({.keys = both, .prob = 0.5}),
                       RandScaleIntensity({.keys = "image", .factors = 0.1, .prob = 1}),
                       RandGaussianNoise({.keys = "image", .prob = 1}));
  }
};
VOXAUG_ON_BOTH_BACKENDS(AugmentationTest);

TEST_P(AugmentationTest, ACropATurnAndNoiseNeedNoIntermediateArray) {
  const Counters cost = cost_of(affine_chain(), 8);
  // A GPU adds the noise in place, in a launch of its own.
  EXPECT_EQ(cost.launches, device().is_host() ? 1 : 2);
  EXPECT_EQ(cost.waits, 0);
}

TEST_P(AugmentationTest, BlurAndStatisticsNeitherWaitNorLaunchForEachSample) {
  const Compose chain =
      Compose::of(affine_chain(), RandGaussianSmooth({.keys = "image", .prob = 1}),
                  RandAdjustContrast({.keys = "image", .prob = 1}),
                  ScaleIntensityRangePercentiles({.keys = "image", .lower = 1, .upper = 99}));
  EXPECT_EQ(cost_of(chain, 8).launches, cost_of(chain, 1).launches);
  EXPECT_EQ(cost_of(chain, 8).waits, 0);
}

TEST_P(AugmentationTest, BranchesShareTheirLaunches) {
  OneOf choice({std::make_shared<Flip>(Flip::Options{.keys = "image"}),
                std::make_shared<AffineTransform>(
                    AffineTransform::Options{.keys = "image", .rotate_params = 0.3})});
  choice.seed(0);
  EXPECT_EQ(cost_of(choice, 16).launches, 2);
}

TEST_P(AugmentationTest, LazyStepsAreOneLaunch) {
  const Compose eager = Compose::of(Spacing({.keys = "image", .pixdim = 0.7}),
                                    CenterSpatialCrop({.keys = "image", .roi_size = 9}),
                                    AffineTransform({.keys = "image", .rotate_params = 0.3}));
  const auto launches = [&](const Compose& chain) {
    Context counted;
    chain(Sample{{"image", counting<float>({1, 12, 12, 12})}}, counted);
    return counted.counters().launches;
  };
  EXPECT_EQ(launches(Compose(eager.steps(), {.lazy = true})), 1);
  EXPECT_GT(launches(eager), 1);
}

TEST_P(AugmentationTest, ALabelTakesTheClassWithTheMostWeight) {
  // The nearest voxel is the 7, but the three 2s outweigh it.
  const Tensor label = tensor_of<int>({7, 2, 2, 2}, {1, 2, 2});
  const auto sample = [&](Interpolation mode) {
    const AffineTransform shift(
        {.translate_params = {{-0.1, -0.1}}, .spatial_size = 1, .mode = mode});
    return values<int>(shift(Image(label)).tensor());
  };
  EXPECT_THAT(sample(Interpolation::kNearest), ElementsAre(7));
  EXPECT_THAT(sample(Interpolation::kLabel), ElementsAre(2));
}

}  // namespace
}  // namespace voxaug
