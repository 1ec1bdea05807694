#include "voxaug/core/arguments.h"

#include <algorithm>
#include <cmath>

namespace voxaug::detail {
namespace {

constexpr std::string_view kNoChannel = "no_channel";

}  // namespace

void wrong_value(std::string_view expected, const Value& got) {
  fail(ErrorKind::kType, "expected ", expected, ", got ", got);
}

std::string quoted_list(std::span<const std::string_view> names) {
  std::string list;
  for (const std::string_view name : names) list += concat(list.empty() ? "'" : ", '", name, "'");
  return list;
}

std::size_t find_spelling(const Value& value, std::span<const std::string_view> names) {
  const auto* text = value.get_if<std::string>();
  const auto found = text != nullptr ? std::ranges::find(names, *text) : names.end();
  if (found == names.end()) wrong_value("one of " + quoted_list(names), value);
  return found - names.begin();
}

void decode(const Value& value, bool& result) {
  const auto* flag = value.get_if<bool>();
  const auto* number = value.get_if<std::int64_t>();
  if (flag == nullptr && (number == nullptr || *number < 0 || *number > 1))
    wrong_value("True or False", value);
  result = flag != nullptr ? *flag : *number == 1;
}

void decode(const Value& value, std::int64_t& result) {
  if (const auto* whole = value.get_if<std::int64_t>()) {
    result = *whole;
    return;
  }
  const auto* real = value.get_if<double>();
  if (real == nullptr || *real != std::floor(*real) || std::abs(*real) > 0x1p53)
    wrong_value("a whole number", value);
  result = static_cast<std::int64_t>(*real);
}

void decode(const Value& value, int& result) {
  const auto whole = decoded<std::int64_t>(value);
  if (!std::in_range<int>(whole)) wrong_value("a number that fits 32 bits", value);
  result = static_cast<int>(whole);
}

void decode(const Value& value, double& result) {
  if (const auto* real = value.get_if<double>()) {
    result = *real;
  } else if (const auto* whole = value.get_if<std::int64_t>()) {
    result = static_cast<double>(*whole);
  } else if (const auto* flag = value.get_if<bool>()) {
    result = *flag ? 1 : 0;
  } else {
    wrong_value("a number", value);
  }
}

void decode(const Value& value, std::string& result) {
  const auto* text = value.get_if<std::string>();
  if (text == nullptr) wrong_value("a string", value);
  result = *text;
}

void decode(const Value& value, DType& result) {
  result = parse_dtype(decoded<std::string>(value));
}

void decode(const Value& value, Device& result) {
  const auto* index = value.get_if<std::int64_t>();
  result = Device::parse(index != nullptr ? concat("cuda:", *index) : decoded<std::string>(value));
}

void decode(const Value& value, Dims& result) {
  result = Dims(decoded<std::vector<std::int64_t>>(value));
}

void decode(const Value& value, Affine& result) {
  const auto rows = decoded<std::vector<std::vector<double>>>(value);
  const int rank = static_cast<int>(rows.size()) - 1;
  if (rank < 1 || rank > 3) wrong_value("a 3x3 or 4x4 matrix", value);
  result = {};
  for (int row = 0; row < rank; ++row) {
    if (rows[row].size() != rows.size()) wrong_value("a square matrix", value);
    for (int column = 0; column <= rank; ++column)
      result(row, column == rank ? 3 : column) = rows[row][column];
  }
}

void decode(const Value& value, ChannelDim& result) {
  const auto* text = value.get_if<std::string>();
  const auto* real = value.get_if<double>();
  if (text != nullptr && *text != kNoChannel) wrong_value("an axis or 'no_channel'", value);
  const bool none = text != nullptr || (real != nullptr && std::isnan(*real));
  result.axis = none ? std::nullopt : std::optional(decoded<int>(value));
}

Value nested_lists(std::span<const double> numbers, const Dims& shape) {
  if (shape.empty()) return numbers.front();
  const std::size_t each = shape.without(0).product();
  Value::List parts(shape[0]);
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = nested_lists(numbers.subspan(i * each, each), shape.without(0));
  return parts;
}

Value encode(DType dtype) { return std::string(name_of(dtype)); }

Value encode(Device device) { return concat(device); }

Value encode(const ChannelDim& channel_dim) {
  return channel_dim.axis ? Value(*channel_dim.axis) : Value(std::string(kNoChannel));
}

Value encode(const Affine& affine, int rank) {
  Value::List rows;
  for (int row = 0; row <= rank; ++row) {
    Value::List entries;
    for (int column = 0; column <= rank; ++column)
      entries.emplace_back(affine(row == rank ? 3 : row, column == rank ? 3 : column));
    rows.emplace_back(std::move(entries));
  }
  return rows;
}

}  // namespace voxaug::detail
