// Reads the text of a formula: any number of `name = expression;`, and then an expression.

#include <algorithm>
#include <charconv>
#include <map>

#include "voxaug/plan/formula.h"
#include "voxaug/plan/formula_functions.h"
#include "voxaug/plan/formula_nodes.h"

namespace voxaug {
namespace detail {
namespace {

constexpr std::size_t kLongestFormula = 128U << 10U;
constexpr int kDeepestFormula = 100;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class FormulaParser {
 public:
  explicit FormulaParser(std::string_view text) : text_(text), rest_(text) {
    require(text.size() <= kLongestFormula, "the text of a formula may have at most ",
            kLongestFormula, " bytes, got ", text.size());
    skip(0);
  }

  std::vector<FormulaNode> parse() && {
    while (read_definition()) expect(";");
    read_expression(Precedence::kComparison);
    if (!rest_.empty()) refuse("an operator or the end");
    for (const auto& [name, definition] : definitions_)
      require(definition.is_used, "the formula defines '", name, "', but does not use it");
    return std::move(builder_.nodes);
  }

 private:
  struct Definition {
    int place;
    bool is_used = false;
  };

  [[noreturn]] void refuse(std::string_view expected) const {
    const std::string_view word = rest_.substr(0, identifier_length(rest_));
    const char* advice = "";
    if (word == "if") advice = "; write where(condition, a, b)";
    if (word == "and" || word == "or") advice = "; write (a) & (b), or (a) | (b)";
    if (rest_.starts_with('['))
      advice = "; a formula cannot index, so write where(condition, a, b)";
    fail(ErrorKind::kValue, "expected ", expected, " at character ",
         text_.size() - rest_.size() + 1, " of the formula", advice);
  }

  /// Consumes and returns `length` characters, and skips the white space after them.
  std::string_view skip(std::size_t length) {
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n", length), rest_.size()));
    return token;
  }

  bool accept(std::string_view token) {
    return rest_.starts_with(token) && !skip(token.size()).empty();
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(concat("'", token, "'"));
  }

  std::string_view read_identifier() { return skip(identifier_length(rest_)); }

  bool read_definition() {
    const std::string_view start = rest_;
    const std::string_view name = read_identifier();
    if (name.empty() || rest_.starts_with("==") || !accept("=")) {
      rest_ = start;
      return false;
    }
    // The expression is parsed first, since in `x = x + 1` the right side uses the old `x`.
    const int place = read_expression(Precedence::kComparison);
    const auto [entry, is_new] = definitions_.try_emplace(name, place);
    require(is_new || entry->second.is_used, "the formula defines '", name,
            "', but does not use it");
    entry->second = {place};
    return true;
  }

  /// The longest operator with `arity` operands that comes next.
  const FormulaFunction* next_operator(int arity) const {
    const FormulaFunction* longest = nullptr;
    for (const FormulaFunction& row : kFormulaFunctions) {
      if (row.arity == arity && !row.symbol.empty() && rest_.starts_with(row.symbol) &&
          (longest == nullptr || row.symbol.size() > longest->symbol.size()))
        longest = &row;
    }
    return longest;
  }

  /// Parses an expression, up to the first operator that binds less tightly than `loosest`.
  int read_expression(Precedence loosest) {
    require(++depth_ <= kDeepestFormula, "the text of a formula may be nested at most ",
            kDeepestFormula, " deep; name some parts, as in 'y = x + 1; y * y'");
    int left = read_operand();
    bool has_compared = false;
    for (const FormulaFunction* row = next_operator(2);
         row != nullptr && row->precedence >= loosest; row = next_operator(2)) {
      const bool compares = row->precedence == Precedence::kComparison;
      require(!compares || !std::exchange(has_compared, true),
              "a formula cannot chain comparisons; write (a < x) & (x < b)");
      skip(row->symbol.size());
      const auto tighter = static_cast<Precedence>(static_cast<int>(row->precedence) + 1);
      const int right =
          read_expression(row->op == FormulaOp::kPower ? Precedence::kUnary : tighter);
      left = builder_.add({.op = row->op, .operands = {left, right}});
    }
    --depth_;
    return left;
  }

  int read_operand() {
    if (const FormulaFunction* row = next_operator(1)) {
      skip(row->symbol.size());
      // A minus is part of a number, except in `-2 ** x`.
      const std::string_view start = rest_;
      if (row->op == FormulaOp::kNegative) {
        const std::optional<FormulaNode> number = read_number(/*is_negative=*/true);
        if (number && !rest_.starts_with("**")) return builder_.add(*number);
        rest_ = start;
      }
      return builder_.add({.op = row->op, .operands = {read_expression(Precedence::kUnary)}});
    }
    int operand = read_atom();
    while (accept(".")) {  // `x.clip(0, 1)` is `clip(x, 0, 1)`.
      const std::string_view method = read_identifier();
      expect("(");
      operand = read_call(method, {operand});
    }
    return operand;
  }

  int read_atom() {
    if (accept("(")) {
      const int inner = read_expression(Precedence::kComparison);
      expect(")");
      return inner;
    }
    if (const auto number = read_number(/*is_negative=*/false)) return builder_.add(*number);
    const std::string_view word = read_identifier();
    if (word.empty()) refuse("a number, a name or '('");
    if (accept("(")) return word == "key" ? read_key() : read_call(word, {});
    if (const auto found = definitions_.find(word); found != definitions_.end()) {
      found->second.is_used = true;
      return found->second.place;
    }
    if (word == "True" || word == "False")
      return builder_.add({.op = FormulaOp::kNumber, .bits = word == "True" ? 1U : 0U});
    return builder_.add(word == "x" ? FormulaNode{} : FormulaNode::of_name(std::string(word)));
  }

  int read_call(std::string_view function, std::vector<int> arguments) {
    for (bool is_first = true; !accept(")"); is_first = false) {
      if (!is_first && !accept(",")) refuse("',' or ')'");
      arguments.push_back(read_expression(Precedence::kComparison));
    }
    return builder_.call(function, arguments);
  }

  /// Parses the quoted argument of `key(...)`. A backslash escapes a quote or a backslash.
  int read_key() {
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) refuse("a key in quotes");
    FormulaNode node{.op = FormulaOp::kKey};
    std::size_t i = 1;
    for (; i < rest_.size() && rest_[i] != rest_[0]; ++i) {
      if (rest_[i] == '\\' && i + 1 < rest_.size()) ++i;
      node.name += rest_[i];
    }
    if (i == rest_.size()) refuse("a key in quotes");
    skip(i + 1);
    expect(")");
    return builder_.add(std::move(node));
  }

  std::optional<FormulaNode> read_number(bool is_negative) {
    const std::string_view word = rest_.substr(0, identifier_length(rest_));
    if (rest_.empty() || !(is_digit(rest_[0]) || rest_[0] == '.' || word == "inf" || word == "nan"))
      return std::nullopt;
    const char* first = rest_.data();
    double real = 0;
    const auto [end, error] = std::from_chars(first, first + rest_.size(), real);
    if (error != std::errc()) refuse("a number within the range of float64");
    if (!std::all_of(first, end, is_digit)) {
      skip(end - first);
      return FormulaNode::of_real(is_negative ? -real : real);
    }
    std::uint64_t size = 0;
    if (std::from_chars(first, end, size).ec != std::errc() ||
        (is_negative && size > std::uint64_t{1} << 63U))
      refuse("an integer that fits 64 bits, or a number with a decimal point");
    skip(end - first);
    return FormulaNode::of_integer(is_negative ? -size : size, is_negative);
  }

  std::string_view text_;
  std::string_view rest_;
  int depth_ = 0;
  FormulaBuilder builder_;
  std::map<std::string_view, Definition> definitions_;
};

}  // namespace

std::size_t identifier_length(std::string_view text) {
  const auto belongs = [](char c) {
    const bool is_beyond_ascii = static_cast<unsigned char>(c) > 127;
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c) ||
           is_beyond_ascii;
  };
  if (text.empty() || is_digit(text[0])) return 0;
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

}  // namespace detail

Formula Formula::parse(std::string_view text) {
  return Formula(detail::FormulaParser(text).parse());
}

}  // namespace voxaug
