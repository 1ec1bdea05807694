// Every function of a formula with every kind of operand, and the two ways in which formulas run.

#include "voxaug/plan/formula.h"

#include <bit>
#include <cmath>
#include <functional>
#include <map>

#include "backend_test.h"
#include "random_chains.h"
#include "voxaug/config.h"
#include "voxaug/intensity/formula.h"
#include "voxaug/plan/formula_functions.h"

namespace voxaug {
namespace {

using Reference = std::function<double(double, double, double)>;

/// For values that are exact in every type.
const std::map<std::string_view, Reference>& formula_references() {
  using D = double;
  const auto one = [](D (*f)(D)) -> Reference { return [f](D a, D, D) { return f(a); }; };
  const auto two = [](auto f) -> Reference { return [f](D a, D b, D) { return f(a, b); }; };
  const auto bits = [](auto f) -> Reference {
    return [f](D a, D b, D) { return f(std::lround(a), std::lround(b)); };
  };
  static const std::map<std::string_view, Reference> references{
      {"add", two(std::plus{})},
      {"subtract", two(std::minus{})},
      {"multiply", two(std::multiplies{})},
      {"divide", two(std::divides{})},
      {"floor_divide", two([](D a, D b) { return std::floor(a / b); })},
      {"remainder", two([](D a, D b) { return a - (b * std::floor(a / b)); })},
      {"power", two([](D a, D b) { return std::pow(a, b); })},
      {"negative", one([](D a) { return -a; })},
      {"abs", one(std::fabs)},
      {"sign", one([](D a) { return std::copysign(1.0, a); })},
      {"less", two(std::less{})},
      {"less_equal", two(std::less_equal{})},
      {"greater", two(std::greater{})},
      {"greater_equal", two(std::greater_equal{})},
      {"equal", two(std::equal_to{})},
      {"not_equal", two(std::not_equal_to{})},
      {"bitwise_and", bits(std::bit_and{})},
      {"bitwise_or", bits(std::bit_or{})},
      {"bitwise_xor", bits(std::bit_xor{})},
      {"invert", one([](D a) { return -a - 1; })},
      {"where", [](D a, D b, D c) { return a != 0 ? b : c; }},
      {"minimum", two(std::ranges::min)},
      {"maximum", two(std::ranges::max)},
      {"floor", one(std::floor)},
      {"ceil", one(std::ceil)},
      {"trunc", one(std::trunc)},
      {"round", one(std::rint)},
      {"isnan", one([](D) { return 0.0; })},
      {"isinf", one([](D) { return 0.0; })},
      {"isfinite", one([](D) { return 1.0; })},
      {"sqrt", one(std::sqrt)},
      {"exp", one(std::exp)},
      {"expm1", one(std::expm1)},
      {"log", one(std::log)},
      {"log1p", one(std::log1p)},
      {"log2", one(std::log2)},
      {"log10", one(std::log10)},
      {"sin", one(std::sin)},
      {"cos", one(std::cos)},
      {"tan", one(std::tan)},
      {"tanh", one(std::tanh)},
      {"sigmoid", one([](D a) { return 1 / (1 + std::exp(-a)); })}};
  return references;
}

class FormulaTest : public BackendTest {
 protected:
  Plan plan_of(const std::vector<double>& elements, std::int64_t channels, DType dtype) {
    Plan plan(tensor_of(elements, {channels, std::ssize(elements) / channels}));
    plan.cast(queue, dtype);
    return plan;
  }
  std::vector<double> doubles(Plan plan) {
    plan.cast(queue, DType::kFloat64);
    return values<double>(plan.read(queue));
  }
  /// With one NaN for all, as the backends give different ones.
  std::vector<std::uint64_t> bits(const Plan& plan) {
    std::vector<std::uint64_t> result;
    for (const double value : doubles(plan))
      result.push_back(std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
    return result;
  }

  Queue queue{context()};
  const Formula x = Formula::image();
};
VOXAUG_ON_BOTH_BACKENDS(FormulaTest);

TEST_P(FormulaTest, EachFunctionTakesEachKindOfOperandInEachPlace) {
  struct Kind {
    Formula formula;
    std::vector<double> values;
  };
  const std::vector<Kind> kinds{{x, {1, 3, 2, 4}},
                                {Formula::key("other"), {2, 3, 1, 1}},
                                {Formula::key("mask"), {3, 2, 3, 2}},
                                {x + 1, {2, 4, 3, 5}},
                                {3, {3, 3, 3, 3}},
                                {Formula::name("gain"), {2, 2, 2, 2}},
                                {Formula::name("gains"), {1, 1, 3, 3}},
                                {x.max(), {4, 4, 4, 4}},
                                {x.mean(/*channel_wise=*/true), {2, 2, 3, 3}}};
  const std::array gains{1.0, 3.0};
  const std::uint32_t stride = 2000 / chain_count(2000);  // Slow tools try a share of the cases.
  std::uint32_t cases = 0;
  for (const DType dtype : {DType::kInt16, DType::kInt64, DType::kFloat32, DType::kFloat64}) {
    Plan image = plan_of(kinds[0].values, 2, dtype);
    Plan other = plan_of(kinds[1].values, 2, dtype);
    Plan mask = plan_of({3, 2}, 1, DType::kUInt8);
    const std::vector<Binding> bindings{
        {"other", &other}, {"mask", &mask}, {"gain", 2.0}, {"gains", gains}};
    for (const detail::FormulaFunction& function : detail::kFormulaFunctions) {
      ASSERT_TRUE(formula_references().contains(function.name)) << function.name;
      const std::size_t count = kinds.size();
      for (std::size_t pair = 0; pair < (function.arity == 1 ? count : count * count); ++pair) {
        if (cases++ % stride != 0) continue;
        const std::array chosen{&kinds[pair % count], &kinds[pair / count],
                                &kinds[(pair + (pair / count)) % count]};
        std::vector<Formula> arguments;
        for (const Kind* kind : std::span(chosen).first(function.arity)) {
          const bool needs_integers = function.typing == detail::Typing::kBitwise;
          arguments.push_back(needs_integers ? kind->formula.astype(DType::kInt8) : kind->formula);
        }
        const Formula formula = Formula::call(function.name, arguments);
        Plan plan = image;
        plan.apply(queue, formula, bindings);
        const std::vector<double> result = doubles(plan);
        ASSERT_EQ(result.size(), 4);
        for (int i = 0; i < 4; ++i) {
          const double expected = formula_references().at(function.name)(
              chosen[0]->values[i], chosen[1]->values[i], chosen[2]->values[i]);
          // An array of uint8 wraps around.
          const double held =
              plan.dtype() == DType::kUInt8 && expected < 0 ? expected + 256 : expected;
          ASSERT_NEAR(result[i], held, 1e-7 * std::abs(held)) << formula << " in " << dtype;
        }
      }
    }
  }
}

TEST_P(FormulaTest, ChainsJoinThePlansJobWithTheBitsOfTheRegisterMachine) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<double> odd{0.0,   -0.0, 0.1,  -0.1,      2.5,        -3.5,
                                1e-42, 300,  1e30, kInfinity, -kInfinity, NAN};
  const std::array gains{0.1, -3.0};
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kFloat16}) {
    for (const char* text :
         {"clip(x * 1.1 + gain, 0, 1)", "0.1 - x", "-x / 3", "maximum(0, x)", "minimum(x, nan)",
          "round(x)", "uint8(x)", "int64(x * 3)", "x > 0.1", "x >= 0", "x < 0", "0.1 >= x",
          "where(x > 0.1, x, -1)", "where(x < 0, x, 7)", "bool(x) * 2.5", "float32(x) * gains",
          "key('mask') * x", "x - key('mask')", "minimum(x, key('mask'))"}) {
      Plan mask = plan_of({odd.rbegin(), odd.rend()}, 2, DType::kFloat16);
      if (dtype == DType::kFloat64 && !Formula(text).keys().empty()) continue;
      mask.cast(queue, DType::kFloat32);
      mask.flush(queue);
      const std::vector<Binding> bindings{{"mask", &mask}, {"gain", 0.3}, {"gains", gains}};
      Plan fused = plan_of(odd, 2, dtype);
      Plan apart = fused;
      const int flushes = queue.tally().flushes;
      fused.apply(queue, text, bindings);
      EXPECT_TRUE(fused.is_pending() && queue.tally().flushes == flushes) << text << ' ' << dtype;
      apart.apply(queue, where(true, Formula(text), Formula(text)), bindings);
      EXPECT_FALSE(apart.is_pending());
      EXPECT_EQ(fused.dtype(), apart.dtype());
      EXPECT_EQ(bits(fused), bits(apart)) << text << " in " << dtype;
    }
  }
}

TEST_P(FormulaTest, ANaNStatisticSpreadsThroughAClip) {
  Plan plan = plan_of({1, NAN, 3, 4}, 2, DType::kFloat32);
  plan.apply(queue, (x * 2).clip(0, x.max(/*channel_wise=*/true)));
  EXPECT_THAT(doubles(plan), testing::ElementsAre(testing::IsNan(), testing::IsNan(), 4, 4));
}

TEST_P(FormulaTest, ValuesBeyondTheRegistersAreSpilled) {
  // Every term is needed again at the end, and the array is longer than a piece.
  Formula sum = 0;
  Formula weighted = 0;
  for (int k = 1; k <= 20; ++k) sum = sum + (x + k);
  for (int k = 1; k <= 20; ++k) weighted = weighted + ((x + k) * sum);
  Plan plan(counting<std::int64_t>({3, 777}));
  plan.apply(queue, weighted);
  const auto result = values<std::int64_t>(plan.read(queue));
  for (std::int64_t i = 0; i < std::ssize(result); ++i)
    ASSERT_EQ(result[i], ((20 * i) + 210) * ((20 * i) + 210));
}

TEST_P(FormulaTest, OperandsMustFit) {
  Plan other = plan_of({1, 2, 3}, 1, DType::kFloat32);
  const auto applying = [&](const std::vector<Binding>& bindings) {
    return [&, bindings] { plan_of({1, 2}, 1, DType::kFloat32).apply(queue, "x + a", bindings); };
  };
  const std::array two{1.0, 2.0};
  EXPECT_THAT(applying({}), fails_with("nothing is bound to 'a'"));
  EXPECT_THAT(applying({{"a", &other}}), fails_with("'a' has the shape"));
  EXPECT_THAT(applying({{"a", two}}), fails_with("'a' has 2 values"));
  if (device().is_host()) return;
  Plan on_the_host(Tensor::empty({1, 2}, DType::kFloat32));
  EXPECT_THAT(applying({{"a", &on_the_host}}), fails_with("'a' is on cpu"));
}

TEST_P(FormulaTest, AFileHoldsTheStepAndItsDraws) {
  const Formula formula = (x * Formula::name("gain")).clip(0, x.max());
  Compose made = Compose::of(
      FormulaTransform({.keys = "image", .formula = formula, .draws = {{{"gain", {1.5, 1.5}}}}}));
  const auto read = parse_config(R"json({"version": 1, "lazy": null, "transforms": [
      {"_target_": "Formulad", "keys": "image", "formula": "clip(x * gain, 0, max(x))",
       "draws": {"gain": [1.5, 1.5]}}]})json");
  EXPECT_EQ(to_config(made), to_config(*read));
  Samples samples{{{"image", Image(tensor_of<float>({-1, 2, 4}, {1, 3}))}}};
  voxaug::Run run(context());
  read->plan(samples, run);
  run.finish(samples);
  EXPECT_THAT(values<float>(samples.front().image("image").tensor()),
              testing::ElementsAre(0, 3, 4));
}

TEST(FormulaText, IsPythonsAndReadsBack) {
  const Formula x = Formula::image();
  const Formula shifted = x - 1;
  const std::vector<std::pair<Formula, std::string>> cases{
      {(x * Formula::name("gain")).clip(0, x.max()), "clip(x * gain, 0, max(x))"},
      {shifted * shifted, "_1 = x - 1; _1 * _1"},
      {x - (x - 2.0) - x.mean(true), "x - (x - 2.0) - channel_mean(x)"},
      {pow(-2, x) + -pow(2, -x), "(-2) ** x + -2 ** (-x)"},
      {(x > 0) & ~(x == 1e-7), "(x > 0) & ~(x == 1e-07)"},
      {Formula::key("it's a \\").astype(DType::kBool) | true, R"(bool(key('it\'s a \\')) | True)"},
      {x + INT64_MIN + UINT64_MAX, "x + -9223372036854775808 + 18446744073709551615"}};
  for (const auto& [formula, text] : cases) {
    EXPECT_EQ(formula.text(), text);
    EXPECT_EQ(Formula::parse(text).text(), text);
  }
  EXPECT_EQ(Formula("x = x.abs()\n; 2**x**-1").text(), "2 ** (abs(x) ** (-1))");
}

}  // namespace
}  // namespace voxaug
