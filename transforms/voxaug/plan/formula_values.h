// A formula that is bound to its operands: each value has a type, conversions are explicit casts,
// and whatever depends on numbers alone has been worked out.

#pragma once

#include <vector>

#include "voxaug/plan/formula_nodes.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

struct FormulaValue {
  FormulaOp op = FormulaOp::kNumber;
  FormulaOperands operands;
  DType type = DType::kFloat64;
  /// Whether it is like a Python number, which takes the type of the array that it meets.
  bool is_weak = false;
  /// Whether it differs between channels, and between the voxels of one.
  bool by_channel = false;
  bool by_voxel = false;
  Wide number{};
  /// A `kLoad` reads an array, or else a number or a statistic for each channel.
  Plan* array = nullptr;
  std::vector<Term> terms;

  bool is_number() const { return op == FormulaOp::kNumber; }
  /// Of a number.
  double as_double() const;
  bool has_shape_of(const FormulaValue& other) const {
    return by_channel == other.by_channel && by_voxel == other.by_voxel;
  }
};

/// The values of one formula, operands first. Each is known by its place in the list.
class FormulaValues {
 public:
  /// `default_real` is the type in which small integers and Python numbers get a fraction.
  FormulaValues(DType default_real, std::size_t expected_count) : default_real_(default_real) {
    values_.reserve(expected_count);
  }

  int size() const { return static_cast<int>(values_.size()); }
  FormulaValue& operator[](int place) { return values_[place]; }
  const FormulaValue& operator[](int place) const { return values_[place]; }

  int add(FormulaValue value);
  /// These are weak.
  int number(const FormulaNode& node);
  int integer(std::int64_t number);
  int real(double number);

  /// A function of the table, by NumPy's rules for types.
  int call(FormulaOp op, FormulaOperands operands);
  /// The result is never weak.
  int cast(int place, DType type);

  /// The type of a value that is to be an array.
  DType array_type(int place) const;
  /// The type in which a value can have a fraction.
  DType real_type(int place) const;

 private:
  DType real_type(DType type) const;
  DType common_type(int a, int b) const;
  bool overflows(int place, int other) const;
  /// The value as a register of `type` must hold it, which is often as it is held already.
  int held_as(int place, DType type);
  /// Adds an operation of the machine, or its result if the operands are numbers.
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
