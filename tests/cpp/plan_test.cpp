// The contract of a plan: a planned run equals one that flushes after every step.

#include <bit>
#include <cmath>

#include "backend_test.h"
#include "random_chains.h"
#include "voxaug/pipeline/registry.h"
#include "voxaug/spatial/flip.h"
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
  void expect_identical(const Samples& actual, const Samples& expected,
                        std::string_view key = "image") {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Tensor a = on_host(actual[i].image(key).tensor());
      const Tensor b = on_host(expected[i].image(key).tensor());
      ASSERT_EQ(a.shape(), b.shape());
      ASSERT_EQ(a.dtype(), b.dtype());
      EXPECT_EQ(count_differences(a, b), 0) << "of " << a.shape() << " " << a.dtype();
      EXPECT_EQ(actual[i].image(key).meta.affine, expected[i].image(key).meta.affine);
    }
  }
};
VOXAUG_ON_BOTH_BACKENDS(PlanTest);

TEST_P(PlanTest, APlannedRunEqualsAFlushAfterEveryStepOnEitherBackend) {
  std::int64_t planned_launches = 0;
  std::int64_t flushed_launches = 0;
  for (std::uint32_t seed = 0; seed < chain_count(2000); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Generator generate(seed);
    const Tensor host = generate.volume();
    Compose chain = generate.chain();
    const Tensor volume = generate.scrambled(on_device(host));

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
}

/// The sample that the schemas' examples are written for, as in tests/python/every_transform.py.
Sample sample_for_examples(const std::function<Tensor(const Tensor&)>& place) {
  Random random(0);
  const auto image = [&](const Dims& shape, int limit, DType dtype = DType::kFloat32) {
    const Tensor tensor = Tensor::empty(shape, dtype);
    visit_dtype(dtype, [&]<class T>(T) {
      for (T& value : std::span(tensor.data<T>(), tensor.size()))
        value = detail::convert<T>(static_cast<double>(random.below(limit)));
    });
    return Image(place(tensor), {{0.9, -0.3, 0, 4, 0.3, 0.9, 0, -2, 0, 0, 1.2, 1, 0, 0, 0, 1}});
  };
  const auto rows = [&](const std::vector<float>& values, const Dims& shape) {
    return Image(place(Tensor::copy_of<float>(values, shape)));
  };
  return {{"image", image({2, 7, 6, 5}, 100)},
          {"label", image({1, 7, 6, 5}, 3)},
          {"slice", image({2, 7, 6}, 100)},
          {"mask", image({1, 4, 5, 6}, 1, DType::kInt16)},
          {"colour", image({3, 7, 6, 5}, 256, DType::kUInt8)},
          {"grid", image({3, 7, 6, 5}, 3)},
          {"dst_affine", rows({1.2, 0, 0, 1, 0, 0.8, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}, {4, 4})},
          {"landmark", rows({1, 2, 3, 2, 2, 0.5}, {2, 3})},
          {"box", rows({0, 1, 1, 3, 4, 3, 1, 1, 1, 3, 4, 4}, {2, 6})},
          {"class", rows({0, 1}, {2})},
          {"score", rows({0.5, 0.9}, {2})},
          {"point", rows({1, 2, 3, 2, 2, 0.5}, {1, 2, 3})}};
}

TEST_P(PlanTest, SoDoesTheExampleOfEveryTransformAfterAStepThatItMayFuseWith) {
  const Keys images{"image", "label", "slice"};
  const Sample sample = sample_for_examples([&](const Tensor& host) { return on_device(host); });
  for (const Definition* definition : registered_transforms()) {
    const std::string_view name = definition->name();
    if (name == "Invert" || name.starts_with("Load") || name == "SaveImage") continue;
    SCOPED_TRACE(name);
    Compose chain({std::make_shared<Flip>(Flip::Options{.keys = images}),
                   definition->build(definition->example())});
    EXPECT_EQ(chain.steps().back()->draws() != nullptr, definition->schema().has(Schema::kRandom));
    const Samples planned = apply(chain, sample);
    const Samples flushed = apply(chain, sample, {.flush_every_step = true});
    ASSERT_FALSE(planned.empty());
    for (const auto& [key, item] : planned.front()) {
      if (std::holds_alternative<Image>(item)) expect_identical(planned, flushed, key);
    }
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
