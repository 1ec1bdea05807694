// Turns a chain of simple operations into instructions of a plan's pointwise program, so that it
// costs no job of its own. The result equals the register machine's, bit for bit.

#include <cmath>
#include <limits>

#include "voxaug/plan/formula_values.h"

namespace voxaug::detail {
namespace {

/// The next number above `number` that a register of `type` holds.
double next_above(double number, DType type) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return type == DType::kFloat64 ? std::nextafter(number, double{kInfinity})
                                 : std::nextafter(static_cast<float>(number), kInfinity);
}

class ProgramWriter {
 public:
  ProgramWriter(const FormulaValues& values, const Plan& image, Queue& queue)
      : values_(values), image_(image), queue_(queue) {}

  std::optional<Plan> write(int root) const {
    struct Link {
      const FormulaValue* value;
      /// The index of the operand that is the previous link in the chain.
      int side;
    };
    std::array<Link, Program::kCapacity> chain{};
    std::size_t length = 0;
    const FormulaValue* value = &values_[root];
    while (value->array == nullptr) {
      const std::optional<int> side = chained_side(*value);
      if (!side || length == chain.size()) return std::nullopt;
      chain.at(length++) = {value, *side};
      value = &operand(*value, *side);
    }
    std::optional<Plan> plan = *value->array;
    for (; length > 0; --length)
      append(*plan, *chain.at(length - 1).value, chain.at(length - 1).side);
    plan->cast(queue_, values_[root].type);
    return plan;
  }

 private:
  using enum FormulaOp;

  const FormulaValue& operand(const FormulaValue& value, int side) const {
    return values_[value.operands[side]];
  }

  /// The value's terms. A cast of terms to float32 is skipped, as instructions do it anyway.
  std::span<const Term> unrounded_terms(const FormulaValue& value) const {
    const bool rounds_terms =
        value.op == kCast && value.type == DType::kFloat32 && !operand(value, 0).terms.empty();
    return rounds_terms ? operand(value, 0).terms : value.terms;
  }

  /// Whether an instruction on `chained` can take `value` as its operand.
  bool is_term(const FormulaValue& value, const FormulaValue& chained) const {
    if (value.is_number()) return true;
    if (!unrounded_terms(value).empty()) return !value.by_channel || image_.rank() > 1;
    // As a field, the image would be computed a second time.
    return value.array != nullptr && value.array != &image_ && fits_float(value.type) &&
           value.has_shape_of(chained);
  }

  /// Whether the value is `where(v > a, v, b)` or `where(v < a, v, b)`, with numbers a and b.
  bool is_threshold(const FormulaValue& value) const {
    const FormulaValue& condition = operand(value, 0);
    return (condition.op == kGreater || condition.op == kLess) &&
           condition.operands[0] == value.operands[1] && operand(condition, 1).is_number() &&
           operand(value, 2).is_number();
  }

  /// The index of the operand that continues the chain, if a program can compute `value`.
  std::optional<int> chained_side(const FormulaValue& value) const {
    for (int side = 0; side < value.operands.count; ++side) {
      const FormulaValue& chained = operand(value, side);
      if (!chained.by_voxel || !chained.has_shape_of(value)) continue;
      if (value.op == kCast) return side;
      if (!is_floating(register_type(chained.type))) continue;
      const FormulaValue& other = operand(value, side == 0 ? value.operands.count - 1 : 0);
      bool fits = false;
      switch (value.op) {
        case kNegative:
        case kRound: fits = true; break;
        case kAdd:
        case kSubtract:
        case kMultiply: fits = is_term(other, chained); break;
        case kDivide:
        case kMinimum:
        case kMaximum: fits = side == 0 && is_term(other, chained); break;
        case kLess:
        case kLessEqual:
        case kGreater:
        case kGreaterEqual: fits = other.is_number() && std::isfinite(other.as_double()); break;
        case kWhere: fits = side == 1 && is_threshold(value); break;
        default: break;
      }
      if (fits) return side;
    }
    return std::nullopt;
  }

  void apply(Plan& plan, Op op, const FormulaValue& value) const {
    if (value.is_number()) {
      plan.apply(queue_, op, value.as_double());
    } else if (value.array == nullptr) {
      plan.apply(queue_, op, unrounded_terms(value));
    } else {
      Term field = Plan(*value.array).as_term(queue_);
      field.operand.offset = -0.0;  // Adding -0 keeps the sign of a zero; adding +0 does not.
      plan.apply(queue_, op, field);
    }
  }

  void append(Plan& plan, const FormulaValue& value, int side) const {
    if (value.op == kCast) {
      plan.cast(queue_, value.type);
      return;
    }
    const DType type = register_type(operand(value, side).type);
    plan.cast(queue_, type);
    const FormulaValue& other = operand(value, side == 0 ? value.operands.count - 1 : 0);
    switch (value.op) {
      case kNegative: plan.apply(queue_, Op::kMultiply, -1.0); return;
      case kRound: plan.apply(queue_, Op::kRound); return;
      case kAdd: apply(plan, Op::kAdd, other); return;
      case kMultiply: apply(plan, Op::kMultiply, other); return;
      case kDivide: apply(plan, Op::kDivide, other); return;
      case kMinimum: apply(plan, Op::kAtMost, other); return;
      case kMaximum: apply(plan, Op::kAtLeast, other); return;
      case kSubtract:
        if (side == 1) plan.apply(queue_, Op::kMultiply, -1.0);
        apply(plan, side == 1 ? Op::kAdd : Op::kSubtract, other);
        return;
      case kWhere:
        plan.replace_unless(queue_, other.op == kGreater, operand(other, 1).as_double(),
                            operand(value, 2).as_double());
        return;
      default: break;
    }
    // A program has only >=. So v <= a becomes -v >= -a, and v > a becomes v >= the next above a.
    const bool is_below = (value.op == kLess || value.op == kLessEqual) == (side == 0);
    if (is_below) plan.apply(queue_, Op::kMultiply, -1.0);
    const double bound = is_below ? -other.as_double() : other.as_double();
    const bool is_strict = value.op == kLess || value.op == kGreater;
    plan.apply(queue_, Op::kReaches, is_strict ? next_above(bound, type) : bound);
  }

  const FormulaValues& values_;
  const Plan& image_;
  Queue& queue_;
};

}  // namespace

std::optional<Plan> as_program(const FormulaValues& values, int root, const Plan& image,
                               Queue& queue) {
  return ProgramWriter(values, image, queue).write(root);
}

}  // namespace voxaug::detail
