// A formula as it is written: a graph with neither types nor values for its names.

#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "voxaug/kernels/formula.h"
#include "voxaug/kernels/operand.h"

namespace voxaug::detail {

/// A node's operands, as indices ("places") into the list of nodes.
struct FormulaOperands {
  std::array<int, 3> places{};
  int count = 0;

  FormulaOperands() = default;
  FormulaOperands(std::initializer_list<int> list) {
    for (const int place : list) push_back(place);
  }

  void push_back(int place) { places.at(count++) = place; }
  int& operator[](int k) { return places[k]; }
  int operator[](int k) const { return places[k]; }
  int* begin() { return places.data(); }
  int* end() { return places.data() + count; }
  const int* begin() const { return places.data(); }
  const int* end() const { return places.data() + count; }
  bool operator==(const FormulaOperands&) const = default;
};

struct FormulaNode {
  FormulaOp op = FormulaOp::kImage;
  FormulaOperands operands;
  /// The target type of a cast, or the type of a number: bool, int64, float64, or uint64 for an
  /// integer beyond int64.
  DType dtype = DType::kBool;
  /// The bits of a number, in `dtype`.
  std::uint64_t bits = 0;
  Statistic statistic = Statistic::kLowest;
  bool channel_wise = false;
  /// The text of a name or a key.
  std::string name;

  bool operator==(const FormulaNode&) const = default;

  static FormulaNode of_real(double number);
  static FormulaNode of_integer(std::uint64_t bits, bool is_negative);
  /// Throws unless `name` is a valid identifier that formulas do not reserve.
  static FormulaNode of_name(std::string name);
};

/// A list of nodes that grows, and that never holds the same one twice.
struct FormulaBuilder {
  std::vector<FormulaNode> nodes;

  /// `add` and `call` return the index of the resulting node.
  int add(FormulaNode node);
  int call(std::string_view function, std::span<const int> arguments);
};

/// The length of the identifier with which `text` begins, or 0.
std::size_t identifier_length(std::string_view text);

}  // namespace voxaug::detail
