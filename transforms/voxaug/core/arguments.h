#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include "voxaug/core/affine.h"
#include "voxaug/core/dims.h"
#include "voxaug/core/each.h"
#include "voxaug/core/value.h"

/// Lists the members of an options struct in the order of the Python signature, so that Python and
/// pipeline files can set them by name. The first `required` members have no default in Python. The
/// generated functions are templates, so that only the files that call them compile them.
#define VOXAUG_ARGUMENTS(required, ...)                        \
  static constexpr int kRequired = required;                   \
  static constexpr std::string_view kNames = #__VA_ARGS__;     \
  auto visit_fields(auto visit) { return visit(__VA_ARGS__); } \
  template <class Tie = ::voxaug::detail::Tie>                 \
  auto fields() {                                              \
    return visit_fields(Tie{});                                \
  }

namespace voxaug {

/// A string that stands for an enumerator in Python and in pipeline files. If an enumerator has
/// several spellings, all are accepted and the first is written.
template <class Enum>
using Spelling = std::pair<std::string_view, Enum>;

namespace detail {

struct Tie {
  auto operator()(auto&... fields) const { return std::tie(fields...); }
};

[[noreturn]] void wrong_value(std::string_view expected, const Value& got);

// `decode` reads an argument from a Value, and `encode` writes it to one. To support another type,
// overload both in that type's namespace. An enumeration needs only a function `spellings(Enum)`.

void decode(const Value& value, bool& result);
void decode(const Value& value, int& result);
void decode(const Value& value, std::int64_t& result);
void decode(const Value& value, double& result);
void decode(const Value& value, std::string& result);
void decode(const Value& value, DType& result);
void decode(const Value& value, Device& result);
void decode(const Value& value, Dims& result);
void decode(const Value& value, Affine& result);
void decode(const Value& value, ChannelDim& result);

template <class Enum>
concept Spelled = requires(Enum value) { spellings(value); };

template <class T>
  requires(!Spelled<T> && std::constructible_from<Value, T>)
Value encode(const T& value) {
  return value;
}
Value encode(DType dtype);
Value encode(Device device);
Value encode(const ChannelDim& channel_dim);
/// The matrix for `rank` spatial axes, row by row.
Value encode(const Affine& affine, int rank = 3);

/// Converts the C-ordered elements of an array into nested lists of the given shape.
Value nested_lists(std::span<const double> numbers, const Dims& shape);

// Each family of transforms compiles these templates for dozens of types. Marking them as cold
// halves the time that this takes.
template <class T>
[[gnu::cold]] void decode(const Value& value, std::optional<T>& result);
template <class T>
[[gnu::cold]] void decode(const Value& value, std::vector<T>& result);
template <class T>
[[gnu::cold]] void decode(const Value& value, Each<T>& result);
template <class T>
[[gnu::cold]] Value encode(const std::optional<T>& value);
template <class T>
[[gnu::cold]] Value encode(const std::vector<T>& values);
template <class T>
[[gnu::cold]] Value encode(const Each<T>& values);

template <Spelled Enum>
inline constexpr auto kSpelledNames = [] {
  std::array<std::string_view, spellings(Enum{}).size()> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = spellings(Enum{})[i].first;
  return names;
}();

/// Formats the names as "'a', 'b'".
std::string quoted_list(std::span<const std::string_view> names);
/// The index of `value` in `names`. Throws if it is not there.
std::size_t find_spelling(const Value& value, std::span<const std::string_view> names);

template <Spelled Enum>
void decode(const Value& value, Enum& result) {
  result = spellings(result)[find_spelling(value, kSpelledNames<Enum>)].second;
}

template <Spelled Enum>
Value encode(Enum value) {
  for (const auto& [name, meaning] : spellings(value)) {
    if (meaning == value) return std::string(name);
  }
  return {};
}

template <class T>
T decoded(const Value& value) {
  T result{};
  decode(value, result);
  return result;
}

template <class T>
void decode(const Value& value, std::optional<T>& result) {
  value.is_null() ? result.reset() : decode(value, result.emplace());
}

template <class T>
void decode(const Value& value, std::vector<T>& result) {
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr) wrong_value("a list", value);
  result = std::vector<T>(list->size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = decoded<T>((*list)[i]);
}

template <class T>
void decode(const Value& value, Each<T>& result) {
  result = value.get_if<Value::List>() != nullptr ? Each<T>(decoded<std::vector<T>>(value))
                                                  : Each<T>(decoded<T>(value));
}

template <class T>
Value encode(const std::optional<T>& value) {
  return value ? encode(*value) : Value();
}

template <class T>
Value encode(const std::vector<T>& values) {
  Value::List list(values.size());
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = encode(values[i]);
  return list;
}

template <class T>
Value encode(const Each<T>& values) {
  return values.is_single() ? encode(values.values().front()) : encode(values.values());
}

}  // namespace detail
}  // namespace voxaug
