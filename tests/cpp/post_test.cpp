#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "backend_test.h"
#include "voxaug/config.h"
#include "voxaug/io/image_file.h"
#include "voxaug/post/invert.h"
#include "voxaug/utility/lambda.h"

namespace voxaug {
namespace {

using testing::ElementsAre;
namespace fs = std::filesystem;

class PostTest : public BackendTest {
 protected:
  Sample run(const std::string& steps, Sample sample) {
    return (*parse_config("[" + steps + "]"))(std::move(sample), context()).front();
  }

  Image traced(const Dims& shape) {
    Image image(counting<float>(shape));
    image.meta.traced = true;
    return image;
  }
};
VOXAUG_ON_BOTH_BACKENDS(PostTest);

TEST_P(PostTest, ScoresBecomeACleanOneHotLabel) {
  const Tensor scores = tensor_of<float>({0, 0, 9, 0, 9, 0, /**/ 5, 5, 1, 5, 1, 1}, {2, 1, 6});
  const Sample result = run(R"({"_target_": "Activationsd", "keys": "a", "softmax": true},
      {"_target_": "AsDiscreted", "keys": "a", "argmax": true},
      {"_target_": "KeepLargestConnectedComponentd", "keys": "a"},
      {"_target_": "AsDiscreted", "keys": "a", "to_onehot": 2, "dtype": "uint8"})",
                            {{"a", scores}});
  EXPECT_THAT(values<std::uint8_t>(result.image("a").tensor()),
              ElementsAre(0, 0, 1, 1, 1, 1, /**/ 1, 1, 0, 0, 0, 0));
}

TEST_P(PostTest, ACombIsOneComponent) {
  constexpr int kSide = 67;
  std::vector<float> label(kSide * kSide * kSide);
  // The teeth meet only at their far end. Two single voxels of another class tie.
  for (int i = 0; i < std::ssize(label); ++i)
    label[i] = i % kSide % 2 == 0 || i / kSide % kSide == kSide - 1 ? 1 : 0;
  std::vector<float> expected = label;
  label[1] = label[5] = expected[5] = 2;
  const Sample result =
      run(R"({"_target_": "KeepLargestConnectedComponentd", "keys": "a", "connectivity": 1})",
          {{"a", tensor_of(label, {1, kSide, kSide, kSide})}});
  EXPECT_EQ(values<float>(result.image("a").tensor()), expected);
}

TEST_P(PostTest, KeysMoveWithinOneLaunch) {
  const Sample given{{"a", counting<float>({2, 1, 2})},
                     {"info", Value(Value::Dict{{"age", 40}, {"sex", "F"}})},
                     {"tmp_1", Value(1)}};
  const Sample result = run(R"({"_target_": "Flipd", "keys": "a", "spatial_axis": 1},
      {"_target_": "CopyItemsd", "keys": "a", "names": "b"},
      {"_target_": "SplitDimd", "keys": "b"},
      {"_target_": "SqueezeDimd", "keys": "b_1", "dim": 1},
      {"_target_": "DeleteItemsd", "keys": ["^tmp", "info.age"], "use_re": [true, false]},
      {"_target_": "SelectItemsd", "keys": ["b_1", "info", "tmp_1"], "allow_missing_keys": true})",
                            given);
  EXPECT_EQ(context().counters().launches, 1);
  EXPECT_EQ(std::distance(result.begin(), result.end()), 2);
  EXPECT_EQ(detail::concat(std::get<Value>(result.at("info"))), "{'sex': 'F'}");
  EXPECT_EQ(result.image("b_1").tensor().shape(), Dims({1, 2}));
  EXPECT_THAT(values<float>(result.image("b_1").tensor()), ElementsAre(3, 2));
}

TEST_P(PostTest, AChainIsUndoneByItsDraws) {
  const auto turn = [&](Image image) {
    image.plan.flip(1);
    return image;
  };
  const auto steps = parse_config(R"([{"_target_": "SpatialPadd", "keys": "a", "spatial_size": 6},
      {"_target_": "SomeOf", "num_transforms": 2, "transforms": [
          {"_target_": "RandFlipd", "keys": "a", "prob": 0.5},
          {"_target_": "RandRotate90d", "keys": "a", "prob": 0.5},
          {"_target_": "Transposed", "keys": "a", "indices": [0, 2, 1]}]}])");
  Compose chain({steps, std::make_shared<RandLambda>(RandLambda::Options{
                            .keys = "a", .func = turn, .inv_func = turn, .prob = 0.5})});
  const Image image = traced({1, 3, 4});
  chain.seed(0);
  for (int draw = 0; draw < 20; ++draw) {
    const Image back =
        chain.inverse(chain({{"a", image}}, context()).front(), context()).image("a");
    ASSERT_EQ(values<float>(back.tensor()), values<float>(image.tensor()));
    ASSERT_EQ(back.meta.affine, image.meta.affine);
    ASSERT_TRUE(back.meta.history.empty());
  }
}

TEST_P(PostTest, AnInverseRefusesAHistoryThatIsNotItsOwn) {
  const auto flip = parse_config(R"([{"_target_": "Flip"}])");
  const auto other = parse_config(R"([{"_target_": "Flip"}])");
  const Image flipped = (*flip)(traced({1, 2}));
  EXPECT_THAT([&] { other->inverse(flipped); }, fails_with("has not been through this"));
  EXPECT_THAT([&] { flip->inverse((*other)(flipped)); }, fails_with("has to be undone first"));
  EXPECT_THAT([&] { flip->inverse((*flip)(Image(counting<float>({1, 2})))); },
              fails_with("meta.traced"));
}

TEST_P(PostTest, ALinkLeadsToTheSameInput) {
  const fs::path folder = testing::TempDir() + detail::concat("voxaug_link_", getpid());
  fs::create_directories(folder / "in");
  fs::create_directory_symlink("in", folder / "link");
  for (const char* way : {"in", "link"}) {
    Image image(counting<float>({1, 2, 2, 2}));
    image.meta.filename = folder / way / "ct.nii";
    run(R"({"_target_": "SaveImaged", "keys": "pred", "print_log": false, "output_dir": ")" +
            folder.string() + "\"}",
        Sample{{"pred", image}});
  }
  EXPECT_TRUE(fs::exists(folder / "ct" / "ct_trans.nii.gz"));
  EXPECT_FALSE(fs::exists(folder / "ct" / "replaced"));
  fs::remove_all(folder);
}

TEST_P(PostTest, AMaskIsWrittenOnTheScannersGrid) {
  const char* given = std::getenv("VOXAUG_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  const fs::path ct = fs::path(given != nullptr ? given : "../shared/data") / "ct";
  if (!fs::is_directory(ct)) GTEST_SKIP() << "needs the real images; set VOXAUG_TEST_DATA";
  const auto preprocessing = from_config("data/btcv_validation.json");
  Sample sample = (*preprocessing)(Sample{{"image", Value((ct / "abdomen_ct.nii.gz").string())},
                                          {"label", Value((ct / "abdomen_seg.nii.gz").string())}})
                      .front();
  sample.set("pred", on_device(sample.image("label").tensor()));
  const Invert invert({.keys = "pred", .transform = preprocessing, .orig_keys = "image"});
  const fs::path folder = testing::TempDir() + detail::concat("voxaug_", getpid());
  run(R"({"_target_": "SaveImaged", "keys": "pred", "output_dtype": "uint8", "print_log": false, "output_dir": ")" +
          folder.string() + "\"}",
      invert(sample, context()).front());

  const Image mask = load(folder / "abdomen_ct" / "abdomen_ct_trans.nii.gz");
  fs::remove_all(folder);
  const Image label = load(ct / "abdomen_seg.nii.gz");
  ASSERT_EQ(mask.tensor().shape(), label.tensor().shape());
  EXPECT_TRUE(mask.meta.affine.is_close(label.meta.affine, 1e-9));
  const auto ours = values<std::uint8_t>(mask.tensor());
  const auto original = values<std::uint8_t>(label.tensor());
  const int agreeing = std::inner_product(ours.begin(), ours.end(), original.begin(), 0,
                                          std::plus(), std::equal_to());
  EXPECT_GT(agreeing, 0.99 * static_cast<double>(ours.size()));
}

}  // namespace
}  // namespace voxaug
