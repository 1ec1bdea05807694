// Finds the type errors that a formula has for every array type, before any array is bound to it.

#include <algorithm>
#include <exception>

#include "voxaug/plan/formula.h"
#include "voxaug/plan/formula_values.h"

namespace voxaug {
namespace detail {
namespace {

/// Works out the types that each node can have, and keeps one example value of each.
class TypeCheck {
 public:
  explicit TypeCheck(std::span<const FormulaNode> nodes) : values_(DType::kFloat32, nodes.size()) {
    for (const FormulaNode& node : nodes) candidates_.push_back(candidates_of(node));
  }

 private:
  using enum FormulaOp;
  using Places = std::vector<int>;

  int array_of(DType type) { return values_.add({.op = kLoad, .type = type, .by_voxel = true}); }

  Places candidates_of(const FormulaNode& node) {
    if (node.op == kNumber) return {values_.number(node)};
    if (node.op == kName) return {values_.add({.op = kLoad, .is_weak = true})};
    // An operation that is valid for some array type is valid for one of these three.
    if (node.op == kImage || node.op == kKey)
      return {array_of(DType::kInt64), array_of(DType::kUInt64), array_of(DType::kFloat32)};

    const auto options = [&](int k) {
      return k < node.operands.count ? candidates_[node.operands[k]] : Places{0};
    };
    Places results;
    std::exception_ptr refusal;
    FormulaOperands operands = node.operands;
    for (const int a : options(0)) {
      for (const int b : options(1)) {
        for (const int c : options(2)) {
          operands.places = {a, b, c};
          try {
            keep_if_new(results, apply(node, operands));
          } catch (const Error&) {
            if (!refusal) refusal = std::current_exception();
          }
        }
      }
    }
    if (results.empty()) std::rethrow_exception(refusal);
    return results;
  }

  int apply(const FormulaNode& node, const FormulaOperands& operands) {
    if (node.op == kCast) return values_.cast(operands[0], node.dtype);
    if (node.op != kStatistic) return values_.call(node.op, operands);
    const bool keeps_type = node.statistic <= Statistic::kRange;
    const int statistic_value =
        array_of(keeps_type ? values_.array_type(operands[0]) : values_.real_type(operands[0]));
    return node.statistic == Statistic::kRange
               ? values_.call(kSubtract, {statistic_value, statistic_value})
               : statistic_value;
  }

  void keep_if_new(Places& places, int place) const {
    const auto has_its_type = [&](int other) { return values_[other].type == values_[place].type; };
    if (std::ranges::none_of(places, has_its_type)) places.push_back(place);
  }

  FormulaValues values_;
  std::vector<Places> candidates_;
};

}  // namespace
}  // namespace detail

void Formula::check_types() const { const detail::TypeCheck check(*nodes_); }

}  // namespace voxaug
