// The types of a formula's values. They are those of NumPy 2, except where that picks a floating
// type by itself: see `real_type`.

#include "voxaug/plan/formula_values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "voxaug/kernels/interpreter.h"
#include "voxaug/plan/formula_functions.h"

namespace voxaug::detail {
namespace {

/// The type that NumPy promotes two arrays to.
DType promote_as_numpy(DType a, DType b) {
  const auto [lesser, greater] = std::minmax(a, b);
  if (is_floating(greater) && !is_floating(lesser) && size_of(lesser) >= size_of(greater))
    return fits_float(lesser) ? DType::kFloat32 : DType::kFloat64;
  const DType type = promote(a, b);
  if (is_floating(type) && !is_floating(greater))
    fail(ErrorKind::kType, "no type holds both ", a, " and ", b, "; cast one of them");
  return type;
}

/// Runs one step on the host, with the code that a job would run.
Wide fold(const FormulaValues& values, const FormulaValue& value) {
  std::array<FormulaStep, 5> steps;
  FormulaStep last{.op = value.op, .type = value.type, .target = 3, .operands = {0, 1, 2}};
  std::uint8_t count = 0;
  for (const int operand : value.operands) {
    steps.at(count) = {.op = FormulaOp::kNumber, .type = values[operand].type, .target = count};
    steps.at(count++).number = values[operand].number;
    last.from = register_type(values[operand].type);
  }
  steps.at(count++) = last;
  return visit_dtype(value.type, [&]<class T>(T result) {
    steps.at(count) = {.op = FormulaOp::kStore, .type = value.type, .operands = {last.target}};
    steps.at(count).data = &result;
    run_scalar_formula({.steps = steps.data(), .step_count = count + 1});
    return to_lane<Wide>(result);
  });
}

}  // namespace

double FormulaValue::as_double() const { return convert_wide<double>(number, type); }

int FormulaValues::add(FormulaValue value) {
  values_.push_back(std::move(value));
  return size() - 1;
}

int FormulaValues::number(const FormulaNode& node) {
  return add({.type = node.dtype, .is_weak = true, .number = std::bit_cast<Wide>(node.bits)});
}

int FormulaValues::integer(std::int64_t number) {
  return add({.type = DType::kInt64, .is_weak = true, .number = {.whole = number}});
}

int FormulaValues::real(double number) {
  return add({.type = DType::kFloat64, .is_weak = true, .number = {.real = number}});
}

DType FormulaValues::array_type(int place) const {
  const FormulaValue& value = values_[place];
  return value.is_weak && is_floating(value.type) ? default_real_ : value.type;
}

DType FormulaValues::real_type(int place) const { return real_type(array_type(place)); }

DType FormulaValues::real_type(DType type) const {
  if (is_floating(type)) return type;
  return fits_float(type) ? default_real_ : DType::kFloat64;
}

DType FormulaValues::common_type(int a, int b) const {
  if (values_[a].is_weak && values_[b].is_weak) return promote(values_[a].type, values_[b].type);
  if (values_[a].is_weak) std::swap(a, b);
  const DType type = values_[a].type;
  const DType other = values_[b].type;
  if (!values_[b].is_weak) return promote_as_numpy(type, other);
  if (is_floating(other)) return real_type(type);
  return type == DType::kBool ? other : type;
}

/// Whether the value is a Python integer that the integer type of `other` cannot hold.
bool FormulaValues::overflows(int place, int other) const {
  const FormulaValue& value = values_[place];
  if (!value.is_weak || !value.is_number() || !is_integer(value.type) || values_[other].is_weak)
    return false;
  return visit_dtype(values_[other].type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      return value.type == DType::kUInt64 ? !std::is_same_v<T, std::uint64_t>
                                          : !std::in_range<T>(value.number.whole);
    }
    return false;
  });
}

int FormulaValues::compute(FormulaOp op, const FormulaOperands& operands, DType type) {
  FormulaValue value{.op = op, .operands = operands, .type = type};
  bool is_known = true;
  for (const int operand : operands) {
    is_known &= values_[operand].is_number();
    value.by_channel |= values_[operand].by_channel;
    value.by_voxel |= values_[operand].by_voxel;
  }
  return add(is_known ? FormulaValue{.type = type, .number = fold(*this, value)}
                      : std::move(value));
}

int FormulaValues::cast(int place, DType type) {
  const FormulaValue& value = values_[place];
  if (value.is_number()) {
    Wide number = value.number;
    round_values(value.type, type, &number, 1);
    return add({.type = type, .number = number});
  }
  if (value.type != type) return compute(FormulaOp::kCast, {place}, type);
  if (!value.is_weak) return place;
  FormulaValue strong = value;
  strong.is_weak = false;
  return add(std::move(strong));
}

int FormulaValues::held_as(int place, DType type) {
  const DType present = values_[place].type;
  // An array is only ever promoted without loss, whereas a Python number may need rounding.
  const bool is_widened = !values_[place].is_weak && register_type(present) == register_type(type);
  return present == type || is_widened ? place : cast(place, type);
}

int FormulaValues::call(FormulaOp op, FormulaOperands operands) {
  const FormulaFunction& function = *function_of(op);
  const bool is_weak = std::ranges::all_of(operands, [&](int i) { return values_[i].is_weak; });
  // The operands that share a type, which the condition of `where` does not.
  int& a = operands[op == FormulaOp::kWhere ? 1 : 0];
  int& b = operands[operands.count - 1];

  const bool compares = function.typing == Typing::kComparison;
  for (const auto& [number, other] : {std::pair(&a, b), std::pair(&b, a)}) {
    if (function.typing == Typing::kFractional || !overflows(*number, other)) continue;
    const FormulaValue& value = values_[*number];
    const bool is_below = value.as_double() < 0;
    if (op == (is_below ? FormulaOp::kMaximum : FormulaOp::kMinimum)) return other;
    require(compares, "the number ", value.as_double(), " does not fit ", values_[other].type,
            "; cast the array to a wider type first");
    // A number outside the type's range compares with every element as infinity does.
    *number = real((is_below ? -1 : 1) * std::numeric_limits<double>::infinity());
  }

  DType type = common_type(a, b);
  if (values_[a].is_weak && values_[b].is_weak && !is_weak && is_floating(type))
    type = default_real_;
  if (compares && is_floating(type) && !is_floating(values_[values_[a].is_weak ? b : a].type)) {
    // Integers are compared with a Python number as it is, not as float32 would round it.
    for (const int operand : {a, b}) {
      const FormulaValue& value = values_[operand];
      if (value.is_weak &&
          (!value.is_number() || convert<float>(value.as_double()) != value.as_double()))
        type = DType::kFloat64;
    }
  }
  if (function.typing == Typing::kFractional || function.typing == Typing::kElementary ||
      function.typing == Typing::kTest)
    type = is_weak ? DType::kFloat64 : real_type(type);

  const int first_new = size();
  const auto is_real = [&](int i) { return is_floating(values_[i].type); };
  const bool is_exact =
      is_weak && function.typing == Typing::kArithmetic && std::ranges::none_of(operands, is_real);
  const int result = is_exact ? call_on_integers(op, operands) : call_typed(op, operands, type);
  if (result >= first_new) values_[result].is_weak = is_weak;
  return result;
}

int FormulaValues::call_on_integers(FormulaOp op, const FormulaOperands& operands) {
  const int estimate = call_typed(op, operands, DType::kFloat64);
  if (values_[estimate].is_number()) {
    if (op == FormulaOp::kPower && values_[operands[1]].as_double() < 0) return estimate;
    const auto fits = [&](int i) { return std::abs(values_[i].as_double()) < 0x1p63; };
    require(fits(estimate) && std::ranges::all_of(operands, fits),
            "arithmetic on integers goes beyond 63 bits, or divides by zero; write one of them "
            "with a decimal point");
  }
  return call_typed(op, operands, DType::kInt64);
}

/// `type` is the one that the operands share.
int FormulaValues::call_typed(FormulaOp op, FormulaOperands operands, DType type) {
  using enum FormulaOp;
  const FormulaFunction& function = *function_of(op);
  const std::string_view spelling = function.symbol.empty() ? function.name : function.symbol;
  for (int k = 0; k < operands.count; ++k) {
    const bool is_condition = op == kWhere && k == 0;
    operands[k] = is_condition ? cast(operands[k], DType::kBool) : held_as(operands[k], type);
  }
  const auto compute_in = [&](DType wide) {
    for (int& operand : operands) operand = held_as(operand, wide);
    return cast(compute(op, operands, wide), type);
  };
  const DType whole = type == DType::kUInt64 ? type : DType::kInt64;
  // Between +0 and -0 the first operand wins. The voxel goes first, as in a pointwise program.
  if ((op == kMinimum || op == kMaximum) && !values_[operands[0]].by_voxel)
    std::swap(operands[0], operands[1]);

  switch (function.typing) {
    case Typing::kComparison:
    case Typing::kTest: return compute(op, operands, DType::kBool);
    case Typing::kSelection: return compute(op, operands, type);
    case Typing::kRounding: return is_floating(type) ? compute(op, operands, type) : operands[0];
    case Typing::kFractional: return compute_in(register_type(type));
    case Typing::kElementary: return compute_in(DType::kFloat64);
    case Typing::kBitwise:
      if (is_floating(type)) {
        fail(ErrorKind::kType, "'", spelling, "' needs bools or integers, got ", type,
             "; put comparisons in brackets, as in (x > 0) & (x < 1)");
      }
      if (type != DType::kBool) return compute_in(whole);
      if (op == kInvert) return compute(kEqual, {operands[0], cast(integer(0), type)}, type);
      return compute(op == kAnd ? kMinimum : (op == kOr ? kMaximum : kNotEqual), operands, type);
    case Typing::kArithmetic: break;
  }
  if (type == DType::kBool && op != kAdd && op != kMultiply && op != kAbs)
    fail(ErrorKind::kType, "bools have no '", spelling, "'; use ~ or ^, or cast them to numbers");
  if (op != kPower) return compute_in(is_floating(type) ? register_type(type) : whole);

  const FormulaValue& exponent = values_[operands[1]];
  const double known = exponent.is_number() ? exponent.as_double() : 1;
  if (!is_floating(type)) {
    require(known >= 0, "integers have no negative powers; write the exponent as a float");
    return compute_in(whole);
  }
  // The two commonest powers are quicker and exact this way. NumPy does the same.
  if (known == 2) return call_typed(kMultiply, {operands[0], operands[0]}, type);
  return known == 0.5 ? call_typed(kSqrt, {operands[0]}, type) : compute_in(DType::kFloat64);
}

}  // namespace voxaug::detail
