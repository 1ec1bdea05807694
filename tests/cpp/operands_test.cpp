// Every operation of `Plan::apply` with every kind of operand is right, or refused.

#include <cmath>
#include <functional>
#include <map>
#include <mutex>

#include "backend_test.h"
#include "voxaug/plan/statistics.h"

namespace voxaug {
namespace {

using Op = Plan::Op;
using testing::ElementsAre;
using testing::FloatNear;
using testing::IsNan;
using testing::Pointwise;

using OpRole = detail::OpProperties::Role;

/// Found by their properties, so that a new instruction is tested without being listed here.
std::vector<Op> ops_with(OpRole role) {
  std::vector<Op> ops;
  for (int code = 0; code <= UINT8_MAX; ++code) {
    if (properties_of(static_cast<Op>(code)).role == role) ops.push_back(static_cast<Op>(code));
  }
  return ops;
}

class OperandsTest : public BackendTest {
 protected:
  Plan plan_of(const std::vector<float>& elements, std::int64_t channels = 1) {
    return Plan(tensor_of(elements, {channels, std::ssize(elements) / channels}));
  }
  std::vector<float> result(Plan& plan) {
    plan.cast(queue, DType::kFloat32);
    return values<float>(plan.read(queue));
  }

  /// Operands for the values 2, 3, 4, by name.
  std::map<std::string, Term> operands() {
    Plan same = plan_of({2, 3, 4});
    const Statistics figures = Statistics::of(same, queue, {});
    return {{"number", 3.0},
            {"minimum", figures(Statistic::kLowest).front()},
            {"scaled mean", figures(Statistic::kMean, 0.5, 1).front()},
            {"field", plan_of({2, 4, 3}).as_term(queue)},
            {"uniform", (2 * Term::uniform(1)) + 2},
            {"normal", (0.1 * Term::normal(1)) + 3}};
  }

  Queue queue{context()};
};
VOXAUG_ON_BOTH_BACKENDS(OperandsTest);

TEST_P(OperandsTest, EachOperationOfTwoNumbersTakesEachOperand) {
  const std::map<Op, std::function<float(float, float)>> operations{
      {Op::kAdd, std::plus{}},
      {Op::kSubtract, std::minus{}},
      {Op::kMultiply, std::multiplies{}},
      {Op::kDivide, std::divides{}},
      {Op::kAtLeast, std::ranges::max},
      {Op::kAtMost, std::ranges::min},
      {Op::kAddToNonZero, std::plus{}},
      {Op::kHypot, [](float v, float x) { return std::hypot(v, x); }},
      {Op::kPower, [](float v, float x) { return std::pow(v, x); }},
      {Op::kReaches, std::greater_equal{}}};
  for (const auto& [name, term] : operands()) {
    Plan zeros = plan_of({0, 0, 0});
    zeros.apply(queue, Op::kAdd, term);
    const std::vector<float> x = result(zeros);
    for (const Op op : ops_with(OpRole::kBinary)) {
      const auto& expected = operations.at(op);
      for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
        Plan plan = plan_of({2, 3, 4});
        plan.cast(queue, dtype);
        plan.apply(queue, op, term);
        EXPECT_THAT(result(plan), Pointwise(FloatNear(2e-4), {expected(2, x[0]), expected(3, x[1]),
                                                              expected(4, x[2])}))
            << "operation " << static_cast<int>(op) << " with the " << name;
      }
    }
  }
}

TEST_P(OperandsTest, OperationsThatNeedMoreThanAnOperandAreRefused) {
  for (const auto& entry : operands()) {
    const auto applying = [&](Op op) {
      return [&, op] { plan_of({2, 3, 4}).apply(queue, op, entry.second); };
    };
    EXPECT_THAT(applying(Op::kCurve), fails_with("needs a table")) << entry.first;
    EXPECT_THAT(applying(Op::kIsClass), fails_with("number of classes")) << entry.first;
    for (const Op op : ops_with(OpRole::kTuned)) EXPECT_THAT(applying(op), fails_with("needs"));
    for (const OpRole role : {OpRole::kMove, OpRole::kCheck}) {
      for (const Op op : ops_with(role)) EXPECT_THAT(applying(op), fails_with("not arithmetic"));
    }
  }
  const Term dangling = Term::in_memory(Term::Kind::kField, nullptr, 0);
  EXPECT_THAT([&] { plan_of({1}).apply(queue, Op::kAdd, dangling); }, fails_with("no memory"));
}

TEST_P(OperandsTest, AnOperationOfOneNumberIsDoneWhateverItsOperand) {
  testing::internal::CaptureStderr();
  for (const auto& [name, term] : operands()) {
    for (const Op op : ops_with(OpRole::kUnary)) {
      Plan plain = plan_of({0.25, 1.5, 2.75});
      Plan given = plain;
      plain.apply(queue, op);
      given.apply(queue, op, term);
      EXPECT_EQ(result(given), result(plain)) << name;
    }
  }
  const std::string warnings = testing::internal::GetCapturedStderr();
  static std::once_flag first;  // It warns once in a process.
  std::call_once(first, [&] { EXPECT_THAT(warnings, testing::HasSubstr("ignore their operand")); });
}

TEST_P(OperandsTest, ANegativeBaseHasWholePowers) {
  Plan plan = plan_of({-2, -2, -2, -2});
  plan.apply(queue, Op::kPower, plan_of({2, 3, -1, 0.5}).as_term(queue));
  EXPECT_THAT(result(plan),
              ElementsAre(FloatNear(4, 1e-5), FloatNear(-8, 1e-5), FloatNear(-0.5, 1e-5), IsNan()));
}

TEST_P(OperandsTest, ChannelsTakeOperandsOfDifferentKinds) {
  Plan plan = plan_of({1, 2, 3, 4}, 2);
  const Term field = plan_of({10, 20, 30, 40}, 2).as_term(queue);
  plan.apply(queue, Op::kAdd, std::array{Term(100), field});
  plan.flip(1);
  EXPECT_THAT(result(plan), ElementsAre(102, 101, 44, 33));
}

TEST_P(OperandsTest, AFieldMustFitThePlan) {
  const Term field = plan_of({1, 2}).as_term(queue);
  EXPECT_THAT([&] { plan_of({1, 2, 3, 4}, 2).apply(queue, Op::kAdd, field); },
              fails_with("a field of 2 voxels"));
  if (device().is_host()) return;
  EXPECT_THAT([&] { Plan(Tensor::empty({1, 2}, DType::kFloat32)).apply(queue, Op::kAdd, field); },
              fails_with("the operand is on cuda"));
}

}  // namespace
}  // namespace voxaug
