#pragma once

#include <any>
#include <memory>
#include <string>
#include <vector>

#include "voxaug/core/arguments.h"
#include "voxaug/pipeline/transform.h"

namespace voxaug::detail {

/// A transform as seen from outside C++: its name, its arguments, and a way to build it.
struct Definition {
  std::string_view name;
  /// With their defaults, in the order of the dictionary form's signature.
  Value::Dict arguments;
  int required = 0;
  std::shared_ptr<Transform> (*build)(const Value::Dict& arguments) = nullptr;
  /// The arguments in `options`. None if those are another transform's.
  std::optional<Value::Dict> (*describe)(const std::any& options) = nullptr;
};

/// A member of an options struct. Its type is erased, so that the code for each type of argument is
/// compiled once, and not once for each transform.
struct Field {
  template <class T>
  explicit Field(T* member)
      : address(member),
        read([](const void* field) { return encode(*static_cast<const T*>(field)); }),
        write([](const Value& value, void* field) { decode(value, *static_cast<T*>(field)); }) {}

  void* address;
  Value (*read)(const void* field);
  void (*write)(const Value& value, void* field);
};

inline constexpr auto kListFields = [](auto&... members) {
  return std::vector<Field>{Field(&members)...};
};

/// In these two, `names` lists the fields as "a, b, c".
void decode_fields(std::string_view transform, std::string_view names,
                   const std::vector<Field>& fields, const Value::Dict& arguments);
Value::Dict encode_fields(std::string_view names, const std::vector<Field>& fields);

template <class T>
T::Options decode_options(const Value::Dict& arguments) {
  typename T::Options options;
  decode_fields(T::kName, T::Options::kNames, options.visit_fields(kListFields), arguments);
  return options;
}

template <class T>
std::shared_ptr<Transform> build(const Value::Dict& arguments) {
  return std::unique_ptr<Transform>(new T(decode_options<T>(arguments)));
}

template <class Options>
Value::Dict encode_options(Options options) {
  return encode_fields(Options::kNames, options.visit_fields(kListFields));
}

template <class T>
std::optional<Value::Dict> describe(const std::any& options) {
  const auto* own = std::any_cast<typename T::Options>(&options);
  return own != nullptr ? std::optional(encode_options(*own)) : std::nullopt;
}

template <class T>
Definition define() {
  return {.name = T::kName,
          .arguments = encode_options(typename T::Options{}),
          .required = T::Options::kRequired,
          .build = build<T>,
          .describe = describe<T>};
}

}  // namespace voxaug::detail
