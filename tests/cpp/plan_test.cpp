// The contract of a plan: a planned run equals one that flushes after every step.

#include <bit>
#include <cmath>

#include "backend_test.h"
#include "random_chains.h"
#include "voxaug/catalogue.h"
#include "voxaug/utility/conversions.h"

namespace voxaug {
namespace {

std::int64_t count_differences(const Tensor& a, const Tensor& b) {
  return visit_dtype(a.dtype(), [&]<class T>(T) {
    using Element = std::array<std::byte, sizeof(T)>;
    const auto is_nan = [](T value) { return std::isnan(detail::convert<double>(value)); };
    return std::transform_reduce(a.data<T>(), a.data<T>() + a.size(), b.data<T>(), std::int64_t{0},
                                 std::plus{}, [&](T x, T y) {
                                   return std::bit_cast<Element>(x) == std::bit_cast<Element>(y) ||
                                                  (is_nan(x) && is_nan(y))
                                              ? 0
                                              : 1;
                                 });
  });
}

class PlanTest : public BackendTest {
 protected:
  Samples apply(Compose& chain, const Sample& sample, const RunOptions& options = {},
                const Transform* first = nullptr) {
    Samples samples{sample};
    voxaug::Run run(context(), options);
    chain.seed(1);
    if (first != nullptr) first->plan(samples, run);
    chain.plan(samples, run);
    run.finish(samples);
    return samples;
  }

  /// Bit for bit, but that all NaNs are alike.
  void expect_identical(const Samples& actual, const Samples& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Tensor a = on_host(actual[i].image("image").tensor());
      const Tensor b = on_host(expected[i].image("image").tensor());
      ASSERT_EQ(a.shape(), b.shape());
      ASSERT_EQ(a.dtype(), b.dtype());
      EXPECT_EQ(count_differences(a, b), 0) << "of " << a.shape() << " " << a.dtype();
      EXPECT_EQ(actual[i].image("image").meta.affine, expected[i].image("image").meta.affine);
    }
  }
};
VOXAUG_ON_BOTH_BACKENDS(PlanTest);

TEST_P(PlanTest, APlannedRunEqualsAFlushAfterEveryStepOnEitherBackend) {
  std::int64_t planned_launches = 0;
  std::int64_t flushed_launches = 0;
  std::set<std::string> drawn;
  for (std::uint32_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Generator generate(seed);
    const Tensor host = generate.volume();
    Compose chain = generate.chain();
    const Tensor volume = generate.scrambled(on_device(host));
    drawn.insert(generate.names().begin(), generate.names().end());

    planned_launches -= context().counters().launches;
    const Samples planned = apply(chain, generate.sample(volume));
    planned_launches += context().counters().launches;
    flushed_launches -= context().counters().launches;
    const Samples flushed = apply(chain, generate.sample(volume), {.flush_every_step = true});
    flushed_launches += context().counters().launches;

    expect_identical(planned, flushed);
    expect_identical(planned, apply(chain, generate.sample(on_host(volume))));
    const ToDevice uploading({.keys = "image", .device = device(), .on_demand = true});
    expect_identical(planned, apply(chain, generate.sample(on_host(volume)), {}, &uploading));
    ASSERT_FALSE(HasFailure()) << chain.explain(generate.sample(volume));
  }
  EXPECT_LT(planned_launches, flushed_launches * 9 / 10) << "the planned runs hardly fused";

  // These plan nothing of their own, or nothing that a random twin does not.
  drawn.insert({"BitmasksToTensor", "ClassesToIndices", "CropForeground", "EnsureChannelFirst",
                "EnsureType", "FgBgToIndices", "Flip", "LabelPyramid", "LoadImage", "NMS",
                "RandCropByLabelClasses", "RoIAlign", "RoIPool", "Rotate90", "SoftNMS", "ToDevice",
                "ToNumpy", "ToTensor"});
  // These change what a sample is, so that other steps could not follow.
  drawn.insert({"Invert", "SaveImage", "SplitDim", "SqueezeDim"});
  for (const detail::Definition& definition : detail::catalogue()) {
    const std::string name(definition.name);
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    // Boxes and points have random chains of their own.
    if (has("Box") || has("Points") || has("Coordinates")) continue;
    EXPECT_TRUE(drawn.contains(name)) << name << " is never drawn";
  }
}

TEST_P(PlanTest, ManyAxesAndMoreJobsThanOneLaunchHolds) {
  Queue queue(context());
  const Tensor source = counting<int>({7, 9, 2, 3, 2, 5});
  const Dims order{1, 0, 5, 2, 3, 4};
  Plan plan(source);
  plan.permute(queue, order);
  plan.cast(queue, DType::kFloat64);
  const Tensor result = plan.read(queue);
  const Tensor expected = context().transfer(source, Device::cpu()).permute(order);
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const Dims position = unravel(i, result.shape());
    ASSERT_EQ(result.at<double>(position), expected.at<int>(position));
  }
}

TEST_P(PlanTest, AProgramThatIsFullFlushes) {
  Queue queue(context());
  Plan plan(counting<float>({1, 2}));
  for (int i = 0; i < 30; ++i) plan.apply(queue, Plan::Op::kAdd, 1.0);
  EXPECT_THAT(values<float>(plan.resolve(queue)), testing::ElementsAre(30, 31));
}

}  // namespace
}  // namespace voxaug
