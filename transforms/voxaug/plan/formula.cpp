// How formulas are built.

#include "voxaug/plan/formula.h"

#include <algorithm>
#include <bit>
#include <ostream>

#include "voxaug/core/arguments.h"
#include "voxaug/plan/formula_functions.h"
#include "voxaug/plan/formula_nodes.h"

namespace voxaug {
namespace detail {
namespace {

/// The node that a call of `function` makes, without its operands.
FormulaNode node_for(std::string_view function) {
  for (const FormulaFunction& row : kFormulaFunctions) {
    if (row.name == function) return {.op = row.op};
  }
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (name_of(dtype) == function) return {.op = FormulaOp::kCast, .dtype = dtype};
  }
  const bool channel_wise = function.starts_with(kChannelPrefix);
  const auto* found =
      std::ranges::find(kStatisticNames, function.substr(channel_wise ? kChannelPrefix.size() : 0));
  if (found != kStatisticNames.end()) {
    return {.op = FormulaOp::kStatistic,
            .statistic = static_cast<Statistic>(found - kStatisticNames.begin()),
            .channel_wise = channel_wise};
  }
  std::string known = "clip";
  for (const FormulaFunction& row : kFormulaFunctions) {
    if (row.symbol.empty()) known.append(", ").append(row.name);
  }
  fail(ErrorKind::kUnsupported, "a formula has no function '", function, "'; it has ", known,
       ", the statistics min, max, mean and std, and casts such as float32");
}

std::vector<std::string> names_among(std::span<const FormulaNode> nodes, FormulaOp op) {
  std::vector<std::string> names;
  for (const FormulaNode& node : nodes) {
    if (node.op == op) names.insert(std::ranges::lower_bound(names, node.name), node.name);
  }
  return names;
}

}  // namespace

FormulaNode FormulaNode::of_real(double number) {
  return {.op = FormulaOp::kNumber,
          .dtype = DType::kFloat64,
          .bits = std::bit_cast<std::uint64_t>(number)};
}

FormulaNode FormulaNode::of_integer(std::uint64_t bits, bool is_negative) {
  return {.op = FormulaOp::kNumber,
          .dtype = is_negative || bits <= INT64_MAX ? DType::kInt64 : DType::kUInt64,
          .bits = bits};
}

FormulaNode FormulaNode::of_name(std::string name) {
  constexpr std::array<std::string_view, 5> kTaken{"x", "inf", "nan", "True", "False"};
  require(!name.empty() && identifier_length(name) == name.size() && name[0] != '_' &&
              std::ranges::count(kTaken, name) == 0,
          "'", name, "' cannot be a name in a formula; use an identifier that begins with a ",
          "letter, other than x, inf, nan, True and False");
  return {.op = FormulaOp::kName, .name = std::move(name)};
}

int FormulaBuilder::add(FormulaNode node) {
  // An equal node can only come after the operands, so the search starts there.
  const int first = std::ranges::max(node.operands.places);
  const auto twin = std::find(nodes.begin() + first, nodes.end(), node);
  if (twin != nodes.end()) return static_cast<int>(twin - nodes.begin());
  require(nodes.size() < Formula::kMostNodes, "a formula may have at most ", Formula::kMostNodes,
          " different operations and operands; split it into several steps");
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size() - 1);
}

int FormulaBuilder::call(std::string_view function, std::span<const int> arguments) {
  const auto require_arity = [&](int arity) {
    const bool means_selection = function == "min" || function == "max";
    require(std::ssize(arguments) == arity, function, " takes ", arity,
            arity == 1 ? " argument" : " arguments", ", got ", arguments.size(),
            means_selection ? "; minimum and maximum take two" : "");
  };
  if (function == "clip") {
    require_arity(3);
    const int raised = add({.op = FormulaOp::kMaximum, .operands = {arguments[0], arguments[1]}});
    return add({.op = FormulaOp::kMinimum, .operands = {raised, arguments[2]}});
  }
  FormulaNode node = node_for(function);
  const FormulaFunction* row = function_of(node.op);
  require_arity(row != nullptr ? row->arity : 1);
  for (const int argument : arguments) node.operands.push_back(argument);
  return add(std::move(node));
}

}  // namespace detail

using detail::FormulaNode;
using detail::FormulaOp;

Formula::Formula(Nodes nodes) : nodes_(std::make_shared<const Nodes>(std::move(nodes))) {}
Formula::Formula() : Formula(Nodes(1)) {}
Formula::Formula(double number) : Formula(Nodes{FormulaNode::of_real(number)}) {}
Formula::Formula(bool number)
    : Formula(Nodes{{.op = FormulaOp::kNumber, .dtype = DType::kBool, .bits = number ? 1U : 0U}}) {}

Formula Formula::of_integer(std::uint64_t bits, bool is_negative) {
  return Formula(Nodes{FormulaNode::of_integer(bits, is_negative)});
}

Formula Formula::name(std::string name) {
  return Formula(Nodes{FormulaNode::of_name(std::move(name))});
}

Formula Formula::key(std::string key) {
  return Formula(Nodes{{.op = FormulaOp::kKey, .name = std::move(key)}});
}

Formula Formula::call(std::string_view function, const std::vector<Formula>& arguments) {
  detail::FormulaBuilder builder;
  std::vector<int> results;
  for (const Formula& argument : arguments) {
    if (results.empty()) {
      builder.nodes = *argument.nodes_;
      results.push_back(static_cast<int>(builder.nodes.size() - 1));
      continue;
    }
    std::vector<int> places;
    for (FormulaNode node : *argument.nodes_) {
      for (int& operand : node.operands) operand = places[operand];
      places.push_back(builder.add(std::move(node)));
    }
    results.push_back(places.back());
  }
  builder.call(function, results);
  return Formula(std::move(builder.nodes));
}

std::vector<std::string> Formula::names() const {
  return detail::names_among(*nodes_, FormulaOp::kName);
}
std::vector<std::string> Formula::keys() const {
  return detail::names_among(*nodes_, FormulaOp::kKey);
}

Formula Formula::clip(const Formula& lowest, const Formula& highest) const {
  return call("clip", {*this, lowest, highest});
}

Formula Formula::astype(DType dtype) const { return call(name_of(dtype), {*this}); }

Formula Formula::statistic(Statistic statistic, bool channel_wise) const {
  return call(detail::concat(channel_wise ? detail::kChannelPrefix : "",
                             detail::kStatisticNames.at(static_cast<int>(statistic))),
              {*this});
}

std::ostream& operator<<(std::ostream& out, const Formula& formula) {
  return out << formula.text();
}

void decode(const Value& value, Formula& result) {
  result = Formula::parse(detail::decoded<std::string>(value));
}

Value encode(const Formula& formula) { return formula.text(); }

}  // namespace voxaug
