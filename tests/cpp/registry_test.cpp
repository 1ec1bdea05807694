#include <thread>

#include "backend_test.h"
#include "own_gain.h"
#include "voxaug/config.h"
#include "voxaug/post/invert.h"
#include "voxaug/spatial/flip.h"

namespace voxaug {
namespace {

/// A transform that does nothing, under the name and the schema of `Traits`.
template <class Traits>
class Sketch final : public KeyedTransform, public Traits {
 public:
  struct Options {
    Keys keys;
    int width = 1;
    bool allow_missing_keys = false;
    VOXAUG_ARGUMENTS(1, keys, width, allow_missing_keys)
  };

  explicit Sketch(const Options& options) : KeyedTransform(Traits::kName, options) {}

 private:
  void apply(Sample& /*sample*/, Run& /*run*/) const override {}
};

constexpr std::array<std::pair<std::string_view, Schema>, 9> kSketches{{
    {"Flip", {.summary = "S.", .arguments = "width: w."}},
    {"FlipDict", {.summary = "S.", .arguments = "width: w."}},
    {"OneOf", {.summary = "S.", .arguments = "width: w."}},
    {"Faulty", {.arguments = "width: w."}},
    {"Faulty", {.summary = "S."}},
    {"Faulty", {.summary = "S.", .arguments = "width, height: w."}},
    {"Faulty", {.summary = "S.", .arguments = "width (kee): w."}},
    {"Faulty", {.summary = "S.", .arguments = "width: w.", .array_order = "keys"}},
    {"Raced", {.summary = "S.", .arguments = "width: w."}},
}};

template <int kNumber>
struct Sketched {
  static constexpr std::string_view kName = kSketches[kNumber].first;
  static constexpr Schema kSchema = kSketches[kNumber].second;
};

template <int kNumber>
const Definition& register_sketch() {
  return register_transform<Sketch<Sketched<kNumber>>>();
}

TEST(RegistryTest, ANameThatAnyFormOrChainHasIsRefused) {
  EXPECT_THAT(register_sketch<0>, fails_with("register Flip: another transform has the name"));
  EXPECT_THAT(register_sketch<1>, fails_with("has the name 'FlipDict'"));
  EXPECT_THAT(register_sketch<2>, fails_with("has the name 'OneOf'"));
  EXPECT_EQ(find_definition("FlipDict")->type(), typeid(Flip));
}

TEST(RegistryTest, AFaultySchemaIsRefused) {
  EXPECT_THAT(register_sketch<3>, fails_with("the schema of Faulty: it has no summary"));
  EXPECT_THAT(register_sketch<4>, fails_with("'width' has no documentation"));
  EXPECT_THAT(register_sketch<5>, fails_with("'height', which is no argument"));
  EXPECT_THAT(register_sketch<6>, fails_with("no mark 'kee'"));
  EXPECT_THAT(register_sketch<7>, fails_with("an order names 'keys'"));
  EXPECT_EQ(find_definition("Faulty"), nullptr);
}

TEST(RegistryTest, ThreadsThatRegisterOneClassGetOneDefinition) {
  std::array<const Definition*, 4> found{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (const Definition*& own : found) {
      threads.emplace_back([&own] {
        own = &register_sketch<8>();
        parse_config(R"([{"_target_": "Racedd", "keys": "a"}])");
      });
    }
  }
  EXPECT_THAT(found, testing::Each(find_definition("Raced")));
  EXPECT_THAT(registered_transforms(), testing::Contains(found[0]).Times(1));
}

TEST(RegistryTest, ADefinitionJoinsTheOptionsAndTheSchema) {
  const Definition& definition = register_transform<Gain>();
  EXPECT_EQ(definition.find("gain")->doc, "the factor, which is not zero.");
  EXPECT_TRUE(definition.find("gain")->is_required);
  EXPECT_EQ(definition.find("stored_as")->role, Parameter::Role::kDType);
  EXPECT_EQ(definition.find("guide")->role, Parameter::Role::kKey);
  EXPECT_EQ(definition.find("guide")->type, "Optional[str]");
  EXPECT_THAT(definition.signature(false), testing::ElementsAre("stored_as", "gain"));
  EXPECT_THAT(definition.signature(true),
              testing::ElementsAre("keys", "gain", "stored_as", "guide", "allow_missing_keys"));
}

TEST(RegistryTest, AStepIsRebuiltWithItsOptionsUnlessItIsOfADerivedClass) {
  const auto undone = std::make_shared<RandFlip>(RandFlip::Options{.keys = "a"});
  const Invert step({.keys = "b", .transform = undone});
  const Definition& definition = *find_definition(step);
  const auto twin = definition.rebuild(step);
  EXPECT_NE(twin->id(), step.id());
  EXPECT_EQ(twin->inputs(), step.inputs());
  EXPECT_EQ(definition.arguments_of(*twin).second, undone);
  EXPECT_THAT([&] { definition.rebuild(*undone); }, fails_with("not made with the options of"));

  struct OwnFlip : Flip {
    using Flip::Flip;
  };
  EXPECT_EQ(find_definition(OwnFlip({.keys = "a"})), nullptr);
}

using RegisteredTest = BackendTest;
VOXAUG_ON_BOTH_BACKENDS(RegisteredTest);

TEST_P(RegisteredTest, AUsersTransformIsReadWrittenAndInverted) {
  register_transform<Gain>();
  const auto read = parse_config(R"([{"_target_": "Flipd", "keys": "image"},
      {"_target_": "GainD", "keys": "image", "gain": 4, "stored_as": "$torch.double"}])");
  const auto chain = parse_config(to_config(*read));
  Image image(counting<float>({1, 3}), Affine());
  image.meta.traced = true;
  const Sample result = (*chain)({{"image", image}}, context()).front();
  EXPECT_THAT(values<double>(result.image("image").tensor()), testing::ElementsAre(8, 4, 0));
  EXPECT_THAT(values<double>(chain->inverse(result, context()).image("image").tensor()),
              testing::ElementsAre(0, 1, 2));
  EXPECT_THAT([] { parse_config(R"([{"_target_": "Gaind", "keys": "image"}])"); },
              fails_with("Gaind needs the argument 'gain'"));
  EXPECT_THAT([] { parse_config(R"([{"_target_": "Gayn"}])"); }, fails_with("nearest is 'Gain'"));
}

}  // namespace
}  // namespace voxaug
