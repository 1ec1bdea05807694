#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "voxaug/core/tensor.h"

namespace voxaug {

/// Small structured data, as in JSON: arguments, file names, header fields.
class Value {
 public:
  using List = std::vector<Value>;
  using Dict = std::vector<std::pair<std::string, Value>>;
  using Variant =
      std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Dict, Tensor>;

  // NOLINTBEGIN(google-explicit-constructor): values are written as literals.
  Value() = default;
  Value(bool value) : value_(value) {}
  Value(std::integral auto value) : value_(static_cast<std::int64_t>(value)) {}
  Value(double value) : value_(value) {}
  Value(const char* value) : value_(std::string(value)) {}
  Value(std::string value) : value_(std::move(value)) {}
  Value(List value) : value_(std::move(value)) {}
  Value(Dict value) : value_(std::move(value)) {}
  Value(const Dims& value) : value_(List(value.begin(), value.end())) {}
  /// Holds a small host array. Unlike a list, it keeps its element type.
  Value(Tensor value) : value_(std::move(value)) {}
  // NOLINTEND(google-explicit-constructor)

  // Out of line, since the code for a recursive variant is slow to compile.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }

  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&value_);
  }

  const Variant& variant() const { return value_; }

  /// Looks up `key` in a dictionary. Returns null if the key is absent, or this is not a
  /// dictionary.
  const Value* find(std::string_view key) const;
  const Value& at(std::string_view key) const;

  /// Adds an entry to `dict`, or replaces the one of that key.
  static void set(Dict& dict, std::string_view key, Value value);

 private:
  Variant value_;
};

std::ostream& operator<<(std::ostream& out, const Value& value);

}  // namespace voxaug
