// Clones, seeded batches and foreign steps.

#include "backend_test.h"
#include "voxaug/crop/random_crop.h"
#include "voxaug/intensity/shift_intensity.h"
#include "voxaug/intensity/smooth.h"
#include "voxaug/pipeline/choice.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/utility/lambda.h"

namespace voxaug {
namespace {

template <class T>
std::shared_ptr<Transform> step_of(const typename T::Options& options) {
  return std::make_shared<T>(options);
}

std::shared_ptr<Transform> drawn_shift() {
  return step_of<RandShiftIntensity>({.keys = "image", .offsets = 9, .prob = 1});
}

/// Needs the voxels, and notes the shape of each sample that it gets.
class Spy final : public Transform {
 public:
  explicit Spy(std::vector<Dims>& seen) : Transform("Spy"), seen_(&seen) {}

  std::vector<std::string> inputs() const override { return {"image"}; }
  bool is_foreign() const override { return true; }

 private:
  void apply(Sample& sample, Run& run) const override {
    seen_->push_back(sample.image("image").plan.resolve(run).shape());
  }

  std::vector<Dims>* seen_;
};

class ChainTest : public BackendTest {
 protected:
  Samples cases(int count) { return Samples(count, {{"image", counting<float>({1, 7, 6, 5})}}); }

  std::vector<float> result_of(const Transform& chain) {
    return values<float>(chain(cases(1).front()).front().image("image").tensor());
  }

  static Compose around(std::shared_ptr<Transform> middle) {
    return Compose({step_of<RandSpatialCrop>({.keys = "image", .roi_size = 4}), drawn_shift(),
                    std::move(middle), step_of<GaussianSmooth>({.keys = "image"}), drawn_shift()});
  }
};
VOXAUG_ON_BOTH_BACKENDS(ChainTest);

TEST_P(ChainTest, TheStepsAroundAForeignOneShareTheirLaunches) {
  std::vector<Dims> seen;
  const Compose chain = around(std::make_shared<Spy>(seen));
  const auto launches = [&](int count) {
    Context counted;
    chain.batch(cases(count), counted);
    return counted.counters().launches;
  };
  EXPECT_EQ(launches(5), launches(1));
  EXPECT_EQ(seen, std::vector(6, Dims{1, 4, 4, 4}));
}

TEST_P(ChainTest, EachSampleOfASeededBatchGetsWhatItWouldAlone) {
  std::vector<Dims> seen;
  const std::array<std::uint32_t, 3> seeds{7, 0, 7};
  const auto choice = std::make_shared<OneOf>(Compose::Steps{drawn_shift(), drawn_shift()});
  for (Compose chain : {around(choice), around(std::make_shared<Spy>(seen))}) {
    const Batch batch = chain.batch(cases(3), seeds, context());
    for (int i = 0; i < 3; ++i) {
      chain.seed(seeds[i]);
      EXPECT_EQ(values<float>(batch["image"].select(0, i)), result_of(chain));
    }
    EXPECT_THAT([&] { chain.batch(cases(2), seeds, context()); }, fails_with("3 seeds for 2"));
  }
}

TEST_P(ChainTest, ACloneDrawsTheSameWithoutUsingUpTheOriginalsDraws) {
  const auto twice = drawn_shift();
  const auto same = [](Image image) { return image; };
  const Compose::Steps steps{twice, twice, step_of<RandLambda>({.keys = "image", .func = same})};
  const Compose chain({std::make_shared<OneOf>(steps), std::make_shared<RandomOrder>(steps),
                       std::make_shared<SomeOf>(steps, SomeOf::Rule{.fewest = 1, .most = 3}),
                       std::make_shared<Compose>(around(twice))});
  result_of(chain);
  const std::shared_ptr<Transform> twin = chain.clone();
  const std::vector ahead{result_of(*twin), result_of(*twin)};
  EXPECT_NE(ahead[0], ahead[1]);
  EXPECT_EQ((std::vector{result_of(chain), result_of(chain)}), ahead);
}

TEST_P(ChainTest, AChainUndoesWhatItsCloneDid) {
  const Compose chain({step_of<RandFlip>({.keys = "image", .prob = 1})});
  Sample sample = cases(1).front();
  sample.image("image").meta.traced = true;
  const Sample restored = chain.inverse((*chain.clone())(sample).front());
  EXPECT_EQ(values<float>(restored.image("image").tensor()),
            values<float>(sample.image("image").tensor()));
}

TEST(Chain, AStepThatCannotBeCopiedIsNamedIfItIsRandom) {
  std::vector<Dims> seen;
  const auto spy = std::make_shared<Spy>(seen);
  const Compose chain({spy});
  EXPECT_EQ(chain.clone()->find_step(spy->id()), spy.get());
  spy->set_draws(std::make_shared<Draws>(false));
  EXPECT_THAT([&] { chain.clone(); }, fails_with("Spy cannot be cloned"));
}

TEST(Chain, IsRandomOnlyIfItOrAStepDraws) {
  const auto flip = step_of<Flip>({.keys = "image"});
  EXPECT_FALSE(Compose({flip, std::make_shared<Compose>()}).is_random());
  EXPECT_TRUE(Compose({flip, drawn_shift()}).is_random());
  EXPECT_TRUE(OneOf({flip, flip}).is_random());
}

}  // namespace
}  // namespace voxaug
