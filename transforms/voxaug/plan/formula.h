#pragma once

#include <concepts>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "voxaug/core/value.h"
#include "voxaug/plan/plan.h"

namespace voxaug {

namespace detail {
struct FormulaNode;
}

/// An expression for the new value of each voxel, with NumPy's meaning. docs/formulas.md has the
/// functions, the rule for types and the limits.
///
///     const Formula x = Formula::image();
///     plan.apply(queue, (x * 1.1).clip(0, x.max()));
///
/// Building one allocates, so a transform builds its formula once, with a `name` for each number
/// that changes, and binds those for each patch. A formula never changes, and is cheap to copy.
class Formula {
 public:
  static constexpr int kMostNodes = 4096;

  /// The same as `image()`.
  Formula();

  // NOLINTBEGIN(google-explicit-constructor): numbers and text stand for formulas.
  /// A number. Like a Python scalar in NumPy, it takes the type of the array it is combined with.
  Formula(bool number);
  Formula(std::signed_integral auto number) : Formula(of_integer(number, number < 0)) {}
  Formula(std::unsigned_integral auto number) : Formula(of_integer(number, false)) {}
  Formula(double number);
  Formula(const char* text) : Formula(parse(text)) {}
  // NOLINTEND(google-explicit-constructor)

  /// The values that the formula is applied to: `x` in its text.
  static Formula image() { return {}; }
  /// A number or an array that is bound later.
  static Formula name(std::string name);
  /// The array under a key of the sample.
  static Formula key(std::string key);
  /// Calls any function that `parse` accepts, such as "exp", "add", "channel_mean" or "float32".
  static Formula call(std::string_view function, const std::vector<Formula>& arguments);

  /// Parses the syntax that `text()` produces, a subset of Python's. Nothing is run as code.
  static Formula parse(std::string_view text);
  std::string text() const;

  /// The names, and the keys, that the formula uses, sorted.
  std::vector<std::string> names() const;
  std::vector<std::string> keys() const;

  /// Throws if the formula is invalid for every array type, as `(x / 2) & 1` is. Names are treated
  /// as numbers.
  void check_types() const;

  Formula clip(const Formula& lowest, const Formula& highest) const;
  Formula astype(DType dtype) const;

  /// A statistic of all voxels, or of each channel. `std` divides by the count, as NumPy's does.
  Formula statistic(Statistic statistic, bool channel_wise = false) const;
  Formula min(bool channel_wise = false) const {
    return statistic(Statistic::kLowest, channel_wise);
  }
  Formula max(bool channel_wise = false) const {
    return statistic(Statistic::kHighest, channel_wise);
  }
  Formula mean(bool channel_wise = false) const {
    return statistic(Statistic::kMean, channel_wise);
  }
  Formula std(bool channel_wise = false) const { return statistic(Statistic::kStd, channel_wise); }

  // Only argument-dependent lookup finds these friends, so they do not hide <cmath>'s functions.
  using In = const Formula&;
  friend Formula operator+(In a, In b) { return call("add", {a, b}); }
  friend Formula operator-(In a, In b) { return call("subtract", {a, b}); }
  friend Formula operator*(In a, In b) { return call("multiply", {a, b}); }
  friend Formula operator/(In a, In b) { return call("divide", {a, b}); }
  /// The remainder has the sign of `b`, as in Python.
  friend Formula operator%(In a, In b) { return call("remainder", {a, b}); }
  friend Formula operator-(In a) { return call("negative", {a}); }
  friend Formula operator<(In a, In b) { return call("less", {a, b}); }
  friend Formula operator<=(In a, In b) { return call("less_equal", {a, b}); }
  friend Formula operator>(In a, In b) { return call("greater", {a, b}); }
  friend Formula operator>=(In a, In b) { return call("greater_equal", {a, b}); }
  friend Formula operator==(In a, In b) { return call("equal", {a, b}); }
  friend Formula operator!=(In a, In b) { return call("not_equal", {a, b}); }
  friend Formula operator&(In a, In b) { return call("bitwise_and", {a, b}); }
  friend Formula operator|(In a, In b) { return call("bitwise_or", {a, b}); }
  friend Formula operator^(In a, In b) { return call("bitwise_xor", {a, b}); }
  friend Formula operator~(In a) { return call("invert", {a}); }
  friend Formula floor_divide(In a, In b) { return call("floor_divide", {a, b}); }
  friend Formula pow(In a, In b) { return call("power", {a, b}); }
  friend Formula where(In condition, In a, In b) { return call("where", {condition, a, b}); }
  friend Formula minimum(In a, In b) { return call("minimum", {a, b}); }
  friend Formula maximum(In a, In b) { return call("maximum", {a, b}); }
  friend Formula abs(In a) { return call("abs", {a}); }
  friend Formula sign(In a) { return call("sign", {a}); }
  friend Formula floor(In a) { return call("floor", {a}); }
  friend Formula ceil(In a) { return call("ceil", {a}); }
  friend Formula trunc(In a) { return call("trunc", {a}); }
  /// A tie goes to the even number.
  friend Formula round(In a) { return call("round", {a}); }
  friend Formula isnan(In a) { return call("isnan", {a}); }
  friend Formula isinf(In a) { return call("isinf", {a}); }
  friend Formula isfinite(In a) { return call("isfinite", {a}); }
  friend Formula sqrt(In a) { return call("sqrt", {a}); }
  friend Formula exp(In a) { return call("exp", {a}); }
  friend Formula expm1(In a) { return call("expm1", {a}); }
  friend Formula log(In a) { return call("log", {a}); }
  friend Formula log1p(In a) { return call("log1p", {a}); }
  friend Formula log2(In a) { return call("log2", {a}); }
  friend Formula log10(In a) { return call("log10", {a}); }
  friend Formula sin(In a) { return call("sin", {a}); }
  friend Formula cos(In a) { return call("cos", {a}); }
  friend Formula tan(In a) { return call("tan", {a}); }
  friend Formula tanh(In a) { return call("tanh", {a}); }
  friend Formula sigmoid(In a) { return call("sigmoid", {a}); }

 private:
  friend class Plan;
  using Nodes = std::vector<detail::FormulaNode>;

  explicit Formula(Nodes nodes);
  static Formula of_integer(std::uint64_t bits, bool is_negative);

  /// The expression graph. It has no duplicates, operands come before the nodes that use them, and
  /// the last node is the result.
  std::shared_ptr<const Nodes> nodes_;
};

/// What a name or a key of a formula stands for in one `Plan::apply`.
struct Binding {
  std::string_view name;
  /// A number; one number, or one for each channel; or an array, which may be flushed. The array
  /// has the image's shape, or one channel, or one voxel in each channel. A key takes only an
  /// array.
  std::variant<double, std::span<const double>, Plan*> value;
};

std::ostream& operator<<(std::ostream& out, const Formula& formula);

/// As an argument of a transform, a formula is its text.
void decode(const Value& value, Formula& result);
Value encode(const Formula& formula);

}  // namespace voxaug
