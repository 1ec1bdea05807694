// Writes the text of a formula. A subexpression that is used twice, or is deeply nested, gets a
// name, so the text grows only in proportion to the graph.

#include <algorithm>
#include <bit>
#include <charconv>

#include "voxaug/plan/formula.h"
#include "voxaug/plan/formula_functions.h"
#include "voxaug/plan/formula_nodes.h"

namespace voxaug {
namespace detail {
namespace {

constexpr int kMostPrintedHeight = 16;

/// The text of one node.
struct PrintedNode {
  std::string text;
  Precedence precedence = Precedence::kCall;
  int height = 0;

  /// The text, in brackets unless it binds more tightly than `outer` (or equally, if `may_equal`).
  std::string within(Precedence outer, bool may_equal) const {
    return precedence > outer || (may_equal && precedence == outer) ? text : "(" + text + ")";
  }
};

std::string number_text(const FormulaNode& node) {
  if (node.dtype == DType::kBool) return node.bits != 0 ? "True" : "False";
  if (node.dtype == DType::kUInt64) return std::to_string(node.bits);
  if (node.dtype == DType::kInt64) return std::to_string(static_cast<std::int64_t>(node.bits));
  std::array<char, 32> digits{};
  const std::string text(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), std::bit_cast<double>(node.bits)).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string key_text(std::string_view key) {
  std::string text = "key('";
  for (const char c : key) text.append(c == '\'' || c == '\\' ? "\\" : "").push_back(c);
  return text + "')";
}

PrintedNode print_call(std::string_view function, const FormulaOperands& operands,
                       std::span<const PrintedNode> printed) {
  std::string text(function);
  for (int k = 0; k < operands.count; ++k)
    text.append(k == 0 ? "(" : ", ").append(printed[operands[k]].text);
  return {text + ")"};
}

PrintedNode print_node(const FormulaNode& node, std::span<const PrintedNode> printed) {
  const FormulaOperands& operands = node.operands;
  switch (node.op) {
    case FormulaOp::kImage: return {"x"};
    case FormulaOp::kName: return {node.name};
    case FormulaOp::kKey: return {key_text(node.name)};
    case FormulaOp::kCast: return print_call(name_of(node.dtype), operands, printed);
    case FormulaOp::kNumber: {
      const std::string text = number_text(node);
      return {text, text[0] == '-' ? Precedence::kUnary : Precedence::kCall};
    }
    case FormulaOp::kStatistic:
      return print_call(concat(node.channel_wise ? kChannelPrefix : "",
                               kStatisticNames.at(static_cast<int>(node.statistic))),
                        operands, printed);
    default: break;
  }
  const auto& [op, name, arity, typing, symbol, precedence] = *function_of(node.op);
  if (symbol.empty()) return print_call(name, operands, printed);
  const PrintedNode& first = printed[operands[0]];
  if (arity == 1) return {concat(symbol, first.within(precedence, false)), precedence};
  const bool groups_left =
      precedence != Precedence::kPower && precedence != Precedence::kComparison;
  return {concat(first.within(precedence, groups_left), " ", symbol, " ",
                 printed[operands[1]].within(precedence, false)),
          precedence};
}

}  // namespace
}  // namespace detail

std::string Formula::text() const {
  using detail::FormulaOp;
  const Nodes& nodes = *nodes_;
  std::vector<int> uses(nodes.size());
  for (const detail::FormulaNode& node : nodes) {
    for (const int operand : node.operands) ++uses[operand];
  }
  std::string definitions;
  int defined = 0;
  std::vector<detail::PrintedNode> printed;
  for (const detail::FormulaNode& node : nodes) {
    const int inner = node.operands[0];
    const bool clips = node.op == FormulaOp::kMinimum && nodes[inner].op == FormulaOp::kMaximum &&
                       printed[inner].height > 0;
    detail::PrintedNode printed_node =
        clips ? print_call("clip",
                           {nodes[inner].operands[0], nodes[inner].operands[1], node.operands[1]},
                           printed)
              : print_node(node, printed);
    for (const int operand : node.operands)
      printed_node.height = std::max(printed_node.height, printed[operand].height + 1);
    const bool is_short = printed_node.height <= (node.op == FormulaOp::kStatistic ? 1 : 0);
    const int count = uses[printed.size()];
    if ((count > 1 && !is_short) ||
        (count > 0 && printed_node.height >= detail::kMostPrintedHeight)) {
      const std::string name = detail::concat("_", ++defined);
      definitions += detail::concat(name, " = ", printed_node.text, "; ");
      printed_node = {name};
    }
    printed.push_back(std::move(printed_node));
  }
  return definitions + printed.back().text;
}

}  // namespace voxaug
