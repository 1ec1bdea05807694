#include <unistd.h>

#include <filesystem>

#include "backend_test.h"
#include "voxaug/voxaug.h"

namespace voxaug {
namespace {

class InferenceTest : public BackendTest {
 protected:
  /// Whole numbers from 0 to 6 in no simple order, on voxels of 1 x 2 x 3 mm.
  Image scan(const Dims& shape) {
    std::vector<float> voxels(shape.product());
    for (int k = 0; float& voxel : voxels) voxel = static_cast<float>((k++ * 11 / 3) % 7);
    Image image(tensor_of(voxels, shape));
    for (int axis = 0; axis < 3; ++axis) image.meta.affine(axis, axis) = axis + 1;
    image.meta.traced = true;
    return image;
  }

  /// Scores that are highest for the class `voxel / 2`.
  Tensor classify(const Tensor& windows) {
    const std::vector<float> voxels = values<float>(windows);
    const std::int64_t size = windows.size() / windows.shape()[0];
    std::vector<float> scores;
    for (auto window = voxels.begin(); window != voxels.end(); window += size) {
      for (const float middle : {0.5F, 2.5F, 4.5F, 6.5F}) {
        for (const float voxel : std::span(window, size))
          scores.push_back(-std::abs(voxel - middle));
      }
    }
    return tensor_of(scores, windows.shape().without(1).with(1, 4));
  }

  Network network() {
    return [this](const Tensor& windows) { return classify(windows); };
  }

  static std::shared_ptr<Compose> preprocessing() {
    return std::make_shared<Compose>(
        Compose::of(CenterSpatialCrop({.keys = "image", .roi_size = {30, 8, 6}}),
                    Orientation({.keys = "image", .axcodes = "SPL"}),
                    Spacing({.keys = "image", .pixdim = 1.7})));
  }
};
VOXAUG_ON_BOTH_BACKENDS(InferenceTest);

TEST_P(InferenceTest, WindowsOfTheIdentityAddUpToTheImage) {
  const Image image = scan({2, 23, 9, 5});
  const Network identity = [](const Tensor& windows) { return windows; };
  std::vector<std::int64_t> reported;
  const WindowOptions options{
      .roi_size = 8,
      .batch_size = 4,
      .mirror_axes = {0, 2},
      .progress = [&](std::int64_t done, std::int64_t all) { reported.push_back(all - done); }};
  EXPECT_THAT(
      values<float>(sliding_window(image, {identity, identity}, options, context()).tensor()),
      testing::Pointwise(testing::FloatNear(1e-5F), values<float>(image.tensor())));
  EXPECT_THAT(reported, testing::ElementsAre(6, 2, 0));
}

TEST_P(InferenceTest, A2DNetworkLabelsTheSlicesOfAVolume) {
  const Image image = scan({1, 9, 7, 11});
  const std::vector labels{0, 10, 20, 300};
  std::vector<std::uint16_t> expected;
  for (const float voxel : values<float>(image.tensor()))
    expected.push_back(labels.at(static_cast<int>(voxel) / 2));
  const SegmentOptions options{.windows = {.roi_size = {4, 6}, .slice_axis = 1},
                               .mask = {.labels = labels}};
  EXPECT_EQ(values<std::uint16_t>(segment(image, {network()}, options, context()).tensor()),
            expected);
}

TEST_P(InferenceTest, SegmentEqualsItsStepsOneByOneAndFused) {
  const auto chain = preprocessing();
  const Image image = scan({1, 37, 9, 8});
  Sample sample = (*chain)(Sample{{"image", image}}, context()).front();
  const WindowOptions windows{.roi_size = 8};
  sample.set("pred",
             sliding_window(sample.image("image"), {network()}, windows, context()).tensor());
  const Invert invert(
      {.keys = "pred", .transform = chain, .orig_keys = "image", .nearest_interp = false});
  const AsDiscrete arg_max({.keys = "pred", .argmax = true, .dtype = DType::kUInt8});
  const auto mask_of = [&](const Samples& samples) {
    return values<std::uint8_t>(samples.front().image("pred").tensor());
  };
  const auto expected = mask_of(arg_max(invert(sample, context()).front(), context()));
  EXPECT_THAT(expected, testing::IsSupersetOf({0, 1, 2}));
  EXPECT_EQ(mask_of(Compose::of(invert, arg_max)(sample, context())), expected);

  const Image mask =
      segment(image, {network()}, {.preprocessing = chain, .windows = windows}, context());
  EXPECT_EQ(values<std::uint8_t>(mask.tensor()), expected);
  EXPECT_EQ(mask.spatial_shape(), image.spatial_shape());
}

TEST_P(InferenceTest, ASavedRecordServesAnotherChainWithTheSameSteps) {
  const auto chain = preprocessing();
  Sample sample = (*chain)(Sample{{"image", scan({1, 37, 9, 8})}}, context()).front();
  sample.set("pred", sample.image("image").tensor());
  const auto restored = [&](std::shared_ptr<Compose> steps) {
    const Invert invert({.keys = "pred", .transform = std::move(steps), .orig_keys = "image"});
    return values<float>(invert(sample, context()).front().image("pred").tensor());
  };
  const std::vector<float> expected = restored(chain);
  const std::filesystem::path file =
      detail::concat(testing::TempDir(), "voxaug_inference_", getpid());
  save_record(file.string() + "-record.json", sample.image("image"));
  sample.set("image", load_record(file.string() + "-record.json"));
  std::filesystem::remove(file.string() + "-record.json");
  EXPECT_EQ(restored(preprocessing()), expected);
}

TEST_P(InferenceTest, AStepThatCropsAndHasNoInverseIsAnError) {
  class Halve final : public Transform {
   public:
    Halve() : Transform("Halve") {}
    std::vector<std::string> inputs() const override { return {"image"}; }

   private:
    void apply(Sample& sample, voxaug::Run& /*run*/) const override {
      sample.image("image").plan.crop(1, 0, 4);
    }
  };
  const SegmentOptions options{.preprocessing = std::make_shared<Compose>(Compose::of(Halve())),
                               .windows = {.roi_size = 4}};
  EXPECT_THAT([&] { segment(scan({1, 8, 4, 4}), {network()}, options, context()); },
              fails_with("off the scan's grid"));
}

TEST_P(InferenceTest, PreprocessingThatDropsItsRecordsIsRefused) {
  const SegmentOptions options{
      .preprocessing = parse_config(R"([{"_target_": "Flipd", "keys": "image"},
                                        {"_target_": "ToNumpyd", "keys": "image"}])"),
      .windows = {.roi_size = 4}};
  EXPECT_THAT([&] { segment(scan({1, 4, 4, 4}), {network()}, options, context()); },
              fails_with("bare array"));
}

TEST_P(InferenceTest, ATransposeWithoutKeysWarnsThatItHasNoInverse) {
  const SegmentOptions options{
      .preprocessing = std::make_shared<Transpose>(Transpose::Options{.indices = Dims{0, 2, 1, 3}}),
      .windows = {.roi_size = 4}};
  testing::internal::CaptureStderr();
  segment(scan({1, 4, 4, 4}), {network()}, options, context());
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("it has no inverse"));
}

TEST_P(InferenceTest, StartsThatLeaveAGapAreRefused) {
  const SegmentOptions options{.windows = {.roi_size = 4, .starts = {{0, 5}, {0}}}};
  const Image image(counting<float>({1, 9, 4}));
  EXPECT_THAT([&] { segment(image, {network()}, options, context()); },
              fails_with("do not cover an axis of 9"));
}

}  // namespace
}  // namespace voxaug
