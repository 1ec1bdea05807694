// A formula as it is written: a graph with neither types nor values for its names.

#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "voxaug/kernels/formula.h"
#include "voxaug/kernels/operand.h"

namespace voxaug::detail {

/// Places in a list of nodes.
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
  /// Of a cast, or of a number: bool, int64, float64, or uint64 for an integer beyond int64.
  DType dtype = DType::kBool;
  /// Of a number.
  std::uint64_t bits = 0;
  Statistic statistic = Statistic::kLowest;
  bool channel_wise = false;
  /// Of a name or a key.
  std::string name;

  bool operator==(const FormulaNode&) const = default;

  static FormulaNode of_real(double number);
  static FormulaNode of_integer(std::uint64_t bits, bool is_negative);
  /// Throws unless the text of a formula can hold `name`.
  static FormulaNode of_name(std::string name);
};

/// A list of nodes that grows, and that never holds the same one twice.
struct FormulaBuilder {
  std::vector<FormulaNode> nodes;

  /// These return the place of the result.
  int add(FormulaNode node);
  int call(std::string_view function, std::span<const int> arguments);
};

/// The length of the identifier with which `text` begins, or 0.
std::size_t identifier_length(std::string_view text);

}  // namespace voxaug::detail
