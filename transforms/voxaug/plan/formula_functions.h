// The functions that a formula can call. Parsing, printing, types and the tests use this table.

#pragma once

#include <array>
#include <string_view>

#include "voxaug/kernels/formula.h"

namespace voxaug::detail {

/// How a function's type follows from the common type of its operands.
enum class Typing : std::uint8_t {
  kArithmetic,  ///< The type is kept. Integers wrap around.
  kBitwise,     ///< The type is kept, and must not be a floating type.
  kSelection,   ///< The type is kept, as the result is one of the operands.
  kRounding,    ///< The type is kept, and integers are left as they are.
  kFractional,  ///< Integers become floating.
  kElementary,  ///< Integers become floating, and the work is done in float64.
  kComparison,  ///< The result is a bool.
  kTest,        ///< The result is a bool, and the operand becomes floating, as in isnan.
};

/// How tightly an operator binds, as in Python.
enum class Precedence : std::uint8_t {
  kComparison,
  kOr,
  kXor,
  kAnd,
  kSum,
  kProduct,
  kUnary,
  kPower,
  kCall,
};

struct FormulaFunction {
  FormulaOp op;
  /// The function's name in NumPy.
  std::string_view name;
  int arity;
  Typing typing;
  /// Its operator, if it has one.
  std::string_view symbol;
  Precedence precedence = Precedence::kCall;
};

inline constexpr auto kFormulaFunctions = [] {
  using enum FormulaOp;
  using Binds = Precedence;
  using enum Typing;
  return std::to_array<FormulaFunction>({
      {kAdd, "add", 2, kArithmetic, "+", Binds::kSum},
      {kSubtract, "subtract", 2, kArithmetic, "-", Binds::kSum},
      {kMultiply, "multiply", 2, kArithmetic, "*", Binds::kProduct},
      {kDivide, "divide", 2, kFractional, "/", Binds::kProduct},
      {kFloorDivide, "floor_divide", 2, kArithmetic, "//", Binds::kProduct},
      {kRemainder, "remainder", 2, kArithmetic, "%", Binds::kProduct},
      {kPower, "power", 2, kArithmetic, "**", Binds::kPower},
      {kNegative, "negative", 1, kArithmetic, "-", Binds::kUnary},
      {kAbs, "abs", 1, kArithmetic},
      {kSign, "sign", 1, kArithmetic},
      {kLess, "less", 2, kComparison, "<", Binds::kComparison},
      {kLessEqual, "less_equal", 2, kComparison, "<=", Binds::kComparison},
      {kGreater, "greater", 2, kComparison, ">", Binds::kComparison},
      {kGreaterEqual, "greater_equal", 2, kComparison, ">=", Binds::kComparison},
      {kEqual, "equal", 2, kComparison, "==", Binds::kComparison},
      {kNotEqual, "not_equal", 2, kComparison, "!=", Binds::kComparison},
      {kAnd, "bitwise_and", 2, kBitwise, "&", Binds::kAnd},
      {kOr, "bitwise_or", 2, kBitwise, "|", Binds::kOr},
      {kXor, "bitwise_xor", 2, kBitwise, "^", Binds::kXor},
      {kInvert, "invert", 1, kBitwise, "~", Binds::kUnary},
      {kWhere, "where", 3, kSelection},
      {kMinimum, "minimum", 2, kSelection},
      {kMaximum, "maximum", 2, kSelection},
      {kFloor, "floor", 1, kRounding},
      {kCeil, "ceil", 1, kRounding},
      {kTrunc, "trunc", 1, kRounding},
      {kRound, "round", 1, kRounding},
      {kIsNan, "isnan", 1, kTest},
      {kIsInf, "isinf", 1, kTest},
      {kIsFinite, "isfinite", 1, kTest},
      {kSqrt, "sqrt", 1, kFractional},
      {kExp, "exp", 1, kElementary},
      {kExpm1, "expm1", 1, kElementary},
      {kLog, "log", 1, kElementary},
      {kLog1p, "log1p", 1, kElementary},
      {kLog2, "log2", 1, kElementary},
      {kLog10, "log10", 1, kElementary},
      {kSin, "sin", 1, kElementary},
      {kCos, "cos", 1, kElementary},
      {kTan, "tan", 1, kElementary},
      {kTanh, "tanh", 1, kElementary},
      {kSigmoid, "sigmoid", 1, kElementary},
  });
}();

static_assert(
    [] {
      int row = 0;
      for (const FormulaFunction& function : kFormulaFunctions) {
        if (static_cast<int>(function.op) != row++) return false;
      }
      return row == static_cast<int>(FormulaOp::kNumber);
    }(),
    "each function needs a row, at its place in FormulaOp");

/// The table's row for `op`. Null if `op` is not a function, as `kNumber` is not.
constexpr const FormulaFunction* function_of(FormulaOp op) {
  const auto row = static_cast<std::size_t>(op);
  return row < kFormulaFunctions.size() ? &kFormulaFunctions.at(row) : nullptr;
}

/// The names of the statistics, in the order of `Statistic`. `kChannelPrefix` before a name asks
/// for the statistic of each channel.
inline constexpr std::array<std::string_view, 6> kStatisticNames{"min",  "max", "ptp",
                                                                 "mean", "std", "sample_std"};
inline constexpr std::string_view kChannelPrefix = "channel_";

}  // namespace voxaug::detail
