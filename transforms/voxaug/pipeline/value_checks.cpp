#include "voxaug/pipeline/value_checks.h"

#include <limits>
#include <utility>

namespace voxaug::detail {
namespace {

FlagMessage message_of(const Transform& step, std::string_view key, std::string fault) {
  return {.place = key == kArrayKey ? step.name() : concat(step.name(), ": key '", key, "'"),
          .fault = std::move(fault)};
}

std::string loses_fraction(DType dtype) {
  return concat("loses its fraction in ", dtype, ", which can make it another class; ",
                kFractionAdvice);
}

}  // namespace

ValueChecks::ValueChecks(const Transform& step, std::string_view key, Queue& queue)
    : step_(&step), key_(key), queue_(&queue) {}

void ValueChecks::expect(Plan& plan, Op op, double scale, double offset, std::string fault) const {
  const FlagMessage message = message_of(*step_, key_, std::move(fault));
  if (plan.device() == kShapesOnly || step_->warned()->contains(message.topic())) return;
  Term term = offset;
  term.operand.scale = static_cast<float>(scale);
  term.operand.flag =
      flag_for(queue_->context().backend(plan.device()).device(), message, step_->warned());
  plan.check(*queue_, op, term);
}

void ValueChecks::expect_range(Plan& plan, double lowest, double end, std::string fault) const {
  expect(plan, Op::kCheckRange, lowest, end, std::move(fault));
}

void ValueChecks::expect_whole(Plan& plan, std::string fault) const {
  if (is_floating(plan.dtype())) expect(plan, Op::kCheckWhole, 0, 0, std::move(fault));
}

void ValueChecks::expect_classes(Plan& plan, int count, int other, std::string fault) const {
  expect(plan, Op::kCheckClass, other, count, std::move(fault));
}

void ValueChecks::expect_whole_for(Plan& plan, DType dtype) const {
  if (is_integer(dtype)) expect_whole(plan, loses_fraction(dtype));
}

void ValueChecks::allow_fractions(DType dtype) const {
  step_->warned()->add(message_of(*step_, key_, loses_fraction(dtype)).topic());
}

void ValueChecks::cast(Plan& plan, DType given, DType dtype) const {
  const auto [lowest, highest] = range_of(dtype);
  const bool narrows = range_of(given).first < lowest || range_of(given).second > highest;
  if (dtype == DType::kInt64 && is_floating(given)) {
    // No image is kept in int64, so this is a label, unless it is a table such as that of boxes.
    if (plan.rank() > 2) expect_whole_for(plan, dtype);
  } else if (narrows && is_integer(dtype)) {
    expect_range(plan, lowest, highest + 1,
                 concat("does not fit ", dtype, " and becomes another; choose a wider type"));
  }
  plan.cast(*queue_, dtype);
  if (dtype == DType::kFloat32 && !is_floating(given) && !fits_float(given)) {
    constexpr double kExact = 1U << static_cast<unsigned>(std::numeric_limits<float>::digits);
    expect_range(plan, 1 - kExact, kExact,
                 concat("is too large for float32 to tell from its neighbours, so classes may "
                        "change or merge; keep the type ",
                        given));
  }
}

}  // namespace voxaug::detail
