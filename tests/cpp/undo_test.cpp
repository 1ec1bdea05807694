#include "backend_test.h"
#include "voxaug/voxaug.h"

namespace voxaug {
namespace {

/// A user's step, which leaves no record.
class OwnFlip : public KeyedTransform {
 public:
  struct Options {
    Keys keys = "image";
    bool allow_missing_keys = false;
  };

  OwnFlip() : KeyedTransform("OwnFlip", Options{}) {}

 private:
  void apply(Sample& sample, Run& run) const override {
    for_each_image(sample, run, [](Image& image, int) { image.flip(0); });
  }
};

class OwnInvertibleFlip final : public OwnFlip {
 public:
  void invert(Image& image, const Record& /*record*/, Run& /*run*/) const override {
    image.flip(0);
  }
};

class UndoTest : public BackendTest {
 protected:
  Sample scan() {
    Image image(counting<float>({1, 4}));
    image.meta.traced = true;
    return {{"image", image}};
  }

  /// Takes a prediction of 0, 1, 2, 3 back through `chain`.
  std::vector<float> predict(const Compose& chain, bool restore_values = false) {
    Samples samples = chain(scan(), context());
    samples.front().set("pred", counting<float>({1, 4}));
    voxaug::Run run(context());
    Invert({.keys = "pred",
            .transform = std::make_shared<Compose>(chain),
            .orig_keys = "image",
            .restore_values = restore_values})
        .plan(samples, run);
    run.finish(samples);
    warnings = run.warnings;
    return values<float>(samples.front().image("pred").tensor());
  }

  std::vector<std::string> warnings;
};
VOXAUG_ON_BOTH_BACKENDS(UndoTest);

TEST_P(UndoTest, APredictionGetsNoIntensitiesUnlessItAsks) {
  const auto chain =
      Compose::of(Flip({.keys = "image"}),
                  NormalizeIntensity({.keys = "image", .subtrahend = 100.0, .divisor = 10.0}));
  EXPECT_THAT(predict(chain), testing::ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(predict(chain, /*restore_values=*/true), testing::ElementsAre(130, 120, 110, 100));
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_P(UndoTest, MeasuredStatisticsAreRestoredEvenInTheRunThatMeasuresThem) {
  const Compose chain = Compose::of(NormalizeIntensity({.keys = "image"}));
  const auto original =
      testing::Pointwise(testing::FloatNear(1e-5F), std::vector<float>{0, 1, 2, 3});
  const Invert invert(
      {.keys = "image", .transform = std::make_shared<Compose>(chain), .restore_values = true});

  const Samples later = invert(chain(scan(), context()).front(), context());
  EXPECT_THAT(values<float>(later.front().image("image").tensor()), original);
  const Samples at_once = Compose::of(chain, invert)(scan(), context());
  EXPECT_THAT(values<float>(at_once.front().image("image").tensor()), original);
}

TEST_P(UndoTest, AUsersFlipIsUndoneByItsInvert) {
  EXPECT_THAT(predict(Compose::of(OwnInvertibleFlip())), testing::ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_P(UndoTest, AUsersFlipWithoutAnInverseIsTold) {
  predict(Compose::of(OwnFlip()));
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("OwnFlipd: it has no inverse")));
  const auto flip = [](Image image) {
    image.flip(0);
    return image;
  };
  predict(Compose::of(Lambda({.keys = "image", .func = flip})));
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("Lambdad: it has no inverse")));
}

TEST_P(UndoTest, APatchGoesBackThroughAChoice) {
  const auto choice =
      std::make_shared<OneOf>(Compose::Steps{std::make_shared<OwnInvertibleFlip>()});
  const auto crop = std::make_shared<RandSpatialCropSamples>(
      RandSpatialCropSamples::Options{.keys = "image", .roi_size = 4, .num_samples = 2});
  const Compose chain({crop, choice});
  const Sample patch = chain(scan(), context()).back();
  EXPECT_THAT(values<float>(choice->inverse(patch, context()).image("image").tensor()),
              testing::ElementsAre(0, 1, 2, 3));
  EXPECT_THAT([&] { chain.inverse(patch, context()); }, fails_with("cannot be inverted"));
}

}  // namespace
}  // namespace voxaug
