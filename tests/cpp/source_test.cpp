// A plan on a Source gives what one on memory gives, and reads no more than it needs.

#include "voxaug/plan/source.h"

#include <cstring>

#include "backend_test.h"
#include "random_chains.h"
#include "voxaug/config.h"
#include "voxaug/utility/conversions.h"

namespace voxaug {
namespace {

using testing::ElementsAre;

/// Reads a host tensor, and notes what is asked for.
class CountingSource : public Source {
 public:
  explicit CountingSource(const Tensor& voxels)
      : Source(voxels.shape(), voxels.dtype()), voxels_(voxels) {}

  void read(const Region& region, const Tensor& target) const override {
    ASSERT_EQ(target.shape(), region.shape);
    ASSERT_TRUE(target.is_contiguous() && target.device().is_host() && target.size() > 0);
    shapes.push_back(region.shape);
    Tensor part = voxels_;
    for (int axis = 0; axis < part.rank(); ++axis)
      part = part.narrow(axis, region.start[axis], region.shape[axis]);
    Context context;
    Queue queue(context);
    std::memcpy(target.data(), Plan(part).read(queue).data(), target.bytes());
  }

  mutable std::vector<Dims> shapes;

 private:
  Tensor voxels_;
};

class BrokenSource : public Source {
 public:
  using Source::Source;
  void read(const Region&, const Tensor&) const override { throw std::runtime_error("bad block"); }
};

class SourceTest : public BackendTest {
 protected:
  /// Runs `chain` on the device, with `image` in the place of the sample's own.
  Samples run(Compose& chain, Sample sample, const Image& image) {
    sample.image("image").plan = image.plan;
    Samples samples{std::move(sample)};
    voxaug::Run run(context());
    chain.seed(1);
    ToDevice({.keys = "image", .device = device()}).plan(samples, run);
    chain.plan(samples, run);
    run.finish(samples);
    return samples;
  }

  void expect_equal(const Samples& actual, const Samples& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Tensor a = actual[i].image("image").tensor();
      const Tensor b = expected[i].image("image").tensor();
      ASSERT_EQ(a.shape(), b.shape());
      ASSERT_EQ(a.dtype(), b.dtype());
      ASSERT_EQ(a.device(), b.device());
      EXPECT_THAT(as_doubles(a),
                  testing::Pointwise(testing::NanSensitiveDoubleEq(), as_doubles(b)));
    }
  }

  std::vector<double> as_doubles(const Tensor& tensor) {
    Queue queue(context());
    Plan plan(tensor);
    plan.cast(queue, DType::kFloat64);
    return values<double>(plan.resolve(queue));
  }

  /// The shapes that `steps`, a JSON list, read of a volume, whose results are checked as well.
  std::vector<Dims> shapes_read(const std::string& steps, const Dims& shape = {2, 60, 50, 40}) {
    Compose chain = chain_of(steps);
    const Tensor volume = on_host(counting<float>(shape));
    const auto source = std::make_shared<CountingSource>(volume);
    const Sample sample{{"image", volume}};
    expect_equal(run(chain, sample, Image::from_source(source)), run(chain, sample, volume));
    return source->shapes;
  }

  static Compose chain_of(const std::string& steps) {
    return Compose({parse_config(R"({"version": 1, "transforms": [)" + steps + "]}")});
  }

  static std::string step(const std::string& name, const std::string& arguments) {
    return R"({"_target_": ")" + name + R"(d", "keys": "image", )" + arguments + "}";
  }

  static std::string crop(int start, int end) {
    return step("SpatialCrop", detail::concat(R"("roi_start": [)", start, ',', start, ',', start,
                                              R"(], "roi_end": [)", end, ',', end, ',', end, ']'));
  }
};
VOXAUG_ON_BOTH_BACKENDS(SourceTest);

TEST_P(SourceTest, RandomChainsGiveWhatMemoryGives) {
  int partial_reads = 0;
  for (std::uint32_t seed = 0; seed < chain_count(1000); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Generator generate(seed);
    const Tensor volume = generate.volume();
    Compose chain = generate.chain();
    const Sample sample = generate.sample(on_device(volume));
    const auto source = std::make_shared<CountingSource>(volume);
    expect_equal(run(chain, sample, Image::from_source(source)), run(chain, sample, volume));
    ASSERT_FALSE(HasFailure()) << chain.explain(sample);
    partial_reads += std::ranges::count(source->shapes, volume.shape()) == 0 ? 1 : 0;
  }
  EXPECT_GT(partial_reads, chain_count(1000) / 10);
}

TEST_P(SourceTest, EachPatchReadsItselfAlone) {
  const std::string steps =
      step("Flip", R"("spatial_axis": 1)") + "," + step("Transpose", R"("indices": [0, 3, 1, 2])") +
      "," + step("ShiftIntensity", R"("offset": 2)") + "," +
      step("RandSpatialCropSamples", R"("roi_size": [4, 5, 6], "num_samples": 2)");
  EXPECT_THAT(shapes_read(steps), ElementsAre(Dims{2, 5, 6, 4}, Dims{2, 5, 6, 4}));
}

TEST_P(SourceTest, ACropOfAPadReadsWhatShows) {
  const auto pad = [](const std::string& mode) {
    return step("BorderPad", R"("spatial_border": 5, "mode": ")" + mode + '"') + ",";
  };
  EXPECT_THAT(shapes_read(pad("constant") + crop(1, 8)), ElementsAre(Dims{2, 3, 3, 3}));
  EXPECT_THAT(shapes_read(pad("edge") + crop(0, 4)), ElementsAre(Dims{2, 1, 1, 1}));
  EXPECT_THAT(shapes_read(pad("reflect") + crop(1, 8)), ElementsAre(Dims{2, 5, 5, 5}));
  EXPECT_THAT(shapes_read(pad("reflect") + crop(43, 50)), ElementsAre(Dims{2, 7, 7, 6}));
  EXPECT_THAT(shapes_read(pad("edge") + pad("constant") + crop(2, 14)),
              ElementsAre(Dims{2, 4, 4, 4}));
  EXPECT_THAT(shapes_read(pad("wrap") + crop(1, 8)), ElementsAre(Dims{2, 60, 50, 40}));
}

TEST_P(SourceTest, ACropOfAResamplingReadsItsFootprint) {
  const std::string scale = step("ShiftIntensity", R"("offset": 2)") + ",";
  const std::string halve = step("Resize", R"("spatial_size": [30, 25, 20], "mode": "trilinear")");
  EXPECT_THAT(shapes_read(scale + halve + "," + crop(3, 7)), ElementsAre(Dims{2, 8, 8, 8}));

  // In a corner too, where the rotation reflects.
  const std::string rotate =
      step("Rotate", R"("angle": [0.1, 0, 0.1], "padding_mode": "reflection")") + ",";
  const std::array chains{rotate + crop(20, 24), rotate + crop(0, 4),
                          scale + rotate + rotate + crop(20, 22)};
  for (const std::string& steps : chains) {
    const std::vector<Dims> shapes = shapes_read(steps);
    ASSERT_EQ(shapes.size(), 1);
    EXPECT_LE(std::ranges::max(shapes[0]), 20) << steps;
  }
}

TEST_P(SourceTest, AxesComeAndGoWithoutARead) {
  const auto first = [](const std::string& dim) {
    return step("EnsureChannelFirst", R"("channel_dim": )" + dim) + ",";
  };
  EXPECT_THAT(shapes_read(first(R"("no_channel")") + crop(1, 3), {9, 8, 7}),
              ElementsAre(Dims{2, 2, 2}));
  EXPECT_THAT(shapes_read(first("-1") + crop(1, 3), {9, 8, 7, 3}), ElementsAre(Dims{2, 2, 2, 3}));
  EXPECT_THAT(shapes_read(step("SqueezeDim", R"("dim": 0)") + "," + crop(1, 3), {1, 3, 9, 8, 7}),
              ElementsAre(Dims{1, 3, 2, 2, 2}));
}

TEST_P(SourceTest, AStepWithATableOnTheHostStillReadsOnlyThePatch) {
  const std::string steps =
      step("ToDevice", R"("device": "cpu")") + "," +
      step("MapLabelValue", R"("orig_labels": [2041, 2042], "target_labels": [7, 8])") + "," +
      step("ToDevice", detail::concat(R"("device": ")", device(), '"')) + "," + crop(1, 3);
  EXPECT_THAT(shapes_read(steps), ElementsAre(Dims{2, 2, 2, 2}));
}

TEST_P(SourceTest, ALongProgramStillReadsOnlyThePatch) {
  std::string steps;
  for (int k = 0; k < 40; ++k) steps += step("ShiftIntensity", R"("offset": 2)") + ",";
  EXPECT_THAT(shapes_read(steps + crop(1, 3)), ElementsAre(Dims{2, 2, 2, 2}));
}

TEST_P(SourceTest, AStatisticReadsAllThatIsLeftOnce) {
  const std::string normalize = step("NormalizeIntensity", R"("nonzero": false)");
  EXPECT_THAT(shapes_read(normalize + "," + crop(1, 3)), ElementsAre(Dims{2, 60, 50, 40}));
  EXPECT_THAT(shapes_read(crop(1, 3) + "," + normalize), ElementsAre(Dims{2, 2, 2, 2}));
}

TEST_P(SourceTest, AnErrorOfTheSourceNamesTheKey) {
  for (std::uint32_t seed = 0; seed < chain_count(300); ++seed) {
    Generator generate(seed);
    const Tensor volume = generate.volume();
    Compose chain = generate.chain();
    const Sample sample = generate.sample(on_device(volume));
    const auto source = std::make_shared<BrokenSource>(volume.shape(), volume.dtype());
    EXPECT_THAT([&] { run(chain, sample, Image::from_source(source)); },
                testing::AllOf(fails_with("key '"), fails_with("bad block")))
        << chain.explain(sample);
  }
  const Image scan =
      Image::from_source(std::make_shared<BrokenSource>(Dims{1, 9, 9, 9}, DType::kInt16));
  EXPECT_THAT([&] { chain_of(crop(1, 3)).batch({{{"image", scan}}}, context()); },
              fails_with("key 'image': reading (1, 2, 2, 2) voxels from (0, 1, 1, 1): bad block"));
}

}  // namespace
}  // namespace voxaug
