// A formula that is bound to its operands: each value has a type, conversions are explicit casts,
// and constant subexpressions are folded.

#pragma once

#include <vector>

#include "voxaug/plan/formula_nodes.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

struct FormulaValue {
  FormulaOp op = FormulaOp::kNumber;
  FormulaOperands operands;
  DType type = DType::kFloat64;
  /// A weak value, like a Python scalar in NumPy, takes the type of the array it is combined with.
  bool is_weak = false;
  /// Whether the value varies between channels, and whether it varies within a channel.
  bool by_channel = false;
  bool by_voxel = false;
  Wide number{};
  /// A `kLoad` reads `array` if that is set, and else `terms`: a number or statistic for each
  /// channel.
  Plan* array = nullptr;
  std::vector<Term> terms;

  bool is_number() const { return op == FormulaOp::kNumber; }
  /// The number as a double. Only for a value that `is_number()`.
  double as_double() const;
  bool has_shape_of(const FormulaValue& other) const {
    return by_channel == other.by_channel && by_voxel == other.by_voxel;
  }
};

/// The values of one formula, operands first. A value is identified by its index, or "place".
class FormulaValues {
 public:
  /// `default_real` is the floating type that small integers and Python numbers are promoted to.
  FormulaValues(DType default_real, std::size_t expected_count) : default_real_(default_real) {
    values_.reserve(expected_count);
  }

  int size() const { return static_cast<int>(values_.size()); }
  FormulaValue& operator[](int place) { return values_[place]; }
  const FormulaValue& operator[](int place) const { return values_[place]; }

  int add(FormulaValue value);
  /// These three add a weak number (see `FormulaValue::is_weak`), and return its place.
  int number(const FormulaNode& node);
  int integer(std::int64_t number);
  int real(double number);

  /// Adds a call of one of `kFormulaFunctions`, with NumPy's rules for type promotion.
  int call(FormulaOp op, FormulaOperands operands);
  /// The result is never weak.
  int cast(int place, DType type);

  /// The type that the value has when it is stored as an array.
  DType array_type(int place) const;
  /// The floating type that the value is promoted to.
  DType real_type(int place) const;

 private:
  DType real_type(DType type) const;
  DType common_type(int a, int b) const;
  bool overflows(int place, int other) const;
  /// Casts the value to `type`, unless its register already holds it in the right form.
  int held_as(int place, DType type);
  /// Adds an operation of the register machine, or folds it if all operands are numbers.
  int compute(FormulaOp op, const FormulaOperands& operands, DType type);
  /// Arithmetic on Python's integers and bools.
  int call_on_integers(FormulaOp op, const FormulaOperands& operands);
  int call_typed(FormulaOp op, FormulaOperands operands, DType type);

  DType default_real_;
  std::vector<FormulaValue> values_;
};

/// Adds the value at `root` to the pointwise program of the array that it starts from, if it is a
/// short chain of instructions that programs have. `image` is the array that the formula calls x.
std::optional<Plan> as_program(const FormulaValues& values, int root, const Plan& image,
                               Queue& queue);

/// Queues a job of the register machine that writes the value at `root`, whatever it is.
Plan as_job(const FormulaValues& values, int root, const Dims& shape, Device device, Queue& queue);

}  // namespace voxaug::detail
