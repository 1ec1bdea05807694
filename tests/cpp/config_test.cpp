#include "voxaug/config.h"

#include <filesystem>

#include "backend_test.h"
#include "random_chains.h"
#include "voxaug/spatial/flip.h"
#include "voxaug/utility/lambda.h"

namespace voxaug {
namespace {

class ConfigTest : public BackendTest {
 protected:
  /// The bits of the result, or else the message of the error.
  std::string outcome(Compose& chain, const Sample& sample) {
    chain.seed(7);
    try {
      Samples samples{sample};
      voxaug::Run run(context());
      chain.plan(samples, run);
      run.finish(samples);
      const Image& image = samples.front().image("image");
      const Tensor host = on_host(image.tensor());
      return detail::concat(image.meta.affine, host.shape(), host.dtype()) +
             std::string(static_cast<const char*>(host.data()), host.bytes());
    } catch (const Error& error) {
      return error.what();
    }
  }
};
VOXAUG_ON_BOTH_BACKENDS(ConfigTest);

TEST_P(ConfigTest, RandomChainsComeBackFromTheirText) {
  for (std::uint32_t seed = 0; seed < chain_count(300); ++seed) {
    Generator generator(seed);
    const Sample sample = generator.sample(on_device(generator.volume()));
    Compose chain = generator.chain();
    const std::string text = to_config(chain);
    ASSERT_TRUE(outcome(*parse_config(text), sample) == outcome(chain, sample)) << text;
  }
}

TEST(Config, EveryReadyFileLoadsAndIsWrittenBack) {
  const auto data = std::filesystem::path("data");
  const References references{{"preprocessing", from_config(data / "btcv_validation.json")}};
  for (const auto& file : std::filesystem::directory_iterator(data)) {
    const std::string text = to_config(*from_config(file, references), references);
    EXPECT_EQ(to_config(*parse_config(text, references), references), text) << file;
  }
}

TEST(Config, HoldsWhatWasAskedFor) {
  const std::string text =
      "{\"version\": 1, \"transforms\": [\n"
      "  {\"_target_\": \"RandFlipd\", \"keys\": \"image\", \"prob\": 0.5},\n"
      "  {\"_target_\": \"ThresholdIntensity\", \"threshold\": {\"_number_\": \"-inf\"}}\n"
      "]}\n";
  EXPECT_EQ(to_config(*parse_config(text)), text);
}

TEST(Config, TakesTheSpellingsOfBundles) {
  const auto chain = parse_config(
      "\xEF\xBB\xBF[\r\n"
      R"({"_target_": "monai.transforms.LoadImageD", "keys": "a", "image_only": true},)"
      R"({"_target_": "CastToTypeDict", "keys": "a", "dtype": "$torch.long"}])");
  EXPECT_THAT(to_config(*chain),
              testing::HasSubstr(R"("CastToTyped", "keys": "a", "dtype": "int64")"));
}

TEST(Config, ABadStepIsNamedWithItsPlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"_target_": "Spaceingd"})",
       "no native transform 'Spaceingd'; the nearest is 'Spacingd'"},
      {R"({"_target_": "monai.transforms.SavitzkyGolaySmoothd"})",
       "no native transform 'SavitzkyGolaySmoothd'"},
      {R"({"_target_": "Spacingd", "keys": "a", "pixdims": 1})", "the nearest is 'pixdim'"},
      {R"({"_target_": "Spacingd", "keys": "a"})", "needs the argument 'pixdim'"},
      {R"({"_target_": "Flipd"})", "needs the argument 'keys'"},
      {R"({"_target_": "Flipd", "keys": []})", "needs one or more keys"},
      {R"({"_target_": "Flip", "keys": "a"})", "takes no keys; use Flipd"},
      {R"({"_target_": "Flip", "spatial_axis": "x"})", "spatial_axis: expected"},
      {R"({"_target_": "LoadImage", "image_only": false})", "image_only=False is not available"},
      {R"({"_target_": "Invertd", "keys": "a", "transform": "@b"})", "one of the references"},
      {R"({"_target_": "Flip", "_disabled_": "true"})", "_disabled_: expected True or False"},
      {R"({"_target_": "SomeOf", "transforms": [], "weights": 2})", "weights must be a list"},
      {R"({"_target_": "OneOf", "transforms": [], "weight": 1})", "the nearest is 'weights'"}};
  for (const auto& [step, message] : cases) {
    const auto load = [text = R"([{"_target_": "Compose", "transforms": [)" + step + "]}]"] {
      parse_config(text);
    };
    EXPECT_THAT(load, fails_with("transforms[0].transforms[0]: "));
    EXPECT_THAT(load, fails_with(message));
  }
}

TEST(Config, CodeIsNotWritten) {
  const Compose chain = Compose::of(Flip({}), Lambda({.func = [](Image image) { return image; }}));
  EXPECT_THAT([&] { to_config(chain); }, fails_with("cannot hold Lambda"));
}

}  // namespace
}  // namespace voxaug
