// A recipe is a type-erased description of a transform's class. These templates are instantiated
// for every transform, so they do as little as they can and leave the work to definition.cpp.

#pragma once

#include <any>
#include <span>
#include <typeinfo>

#include "voxaug/pipeline/keyed_transform.h"

namespace voxaug::detail {

/// The Python type of an argument, written as "Each[Optional[Float]]". Python's
/// `transforms/_types.py` defines these names.
struct TypeName {
  std::string_view name;
  const TypeName* element = nullptr;
  std::span<const std::string_view> spellings;
};

template <class T>
constexpr std::string_view plain_type_name() {
  if (std::same_as<T, bool>) return "Bool";
  if (std::integral<T>) return "Int";
  if (std::floating_point<T>) return "Float";
  if (std::same_as<T, std::string>) return "str";
  if (std::same_as<T, DType>) return "DType";
  if (std::same_as<T, Device>) return "Device";
  if (std::same_as<T, Dims>) return "Many[Int]";
  if (std::same_as<T, Affine>) return "Many[Many[Float]]";
  return std::same_as<T, ChannelDim> ? "ChannelDim" : "Any";
}

template <class T>
inline constexpr TypeName kTypeName{plain_type_name<T>()};
template <Spelled Enum>
inline constexpr TypeName kTypeName<Enum>{"Literal", nullptr, kSpelledNames<Enum>};
template <class T>
inline constexpr TypeName kTypeName<std::optional<T>>{"Optional", &kTypeName<T>};
template <class T>
inline constexpr TypeName kTypeName<std::vector<T>>{"Many", &kTypeName<T>};
template <class T>
inline constexpr TypeName kTypeName<Each<T>>{"Each", &kTypeName<T>};

/// A member of an options struct.
struct Field {
  void* address;
  const TypeName* type;
  Value (*read)(const void* address);
  void (*write)(const Value& value, void* address);
};

template <class T>
[[gnu::cold]] Value read_field(const void* address) {
  return encode(*static_cast<const T*>(address));
}

template <class T>
[[gnu::cold]] void write_field(const Value& value, void* address) {
  decode(value, *static_cast<T*>(address));
}

struct ListFields {
  Field* next;

  template <class... T>
  void operator()(T&... members) {
    ((*next++ = {&members, &kTypeName<T>, read_field<T>, write_field<T>}), ...);
  }
};

struct Recipe {
  using Chain = std::shared_ptr<const Transform>;

  std::string_view name;
  const Schema* schema;
  const std::type_info* type;
  /// The names of the fields, as "a, b, c".
  std::string_view names;
  int required;
  std::any (*default_options)();
  /// Fills `fields`, and returns the member that holds another transform, if there is one.
  Chain* (*open)(std::any& options, Field* fields);
  Transform* (*construct)(const std::any& options);
};

template <std::derived_from<KeyedTransform> T>
struct RecipeOf {
  using Options = T::Options;

  [[gnu::cold]] static std::any default_options() { return std::make_any<Options>(); }

  [[gnu::cold]] static Recipe::Chain* open(std::any& erased, Field* fields) {
    Options& options = *std::any_cast<Options>(&erased);
    options.visit_fields(ListFields{fields});
    if constexpr (requires { options.chain(); }) return &options.chain();
    return nullptr;
  }

  [[gnu::cold]] static Transform* construct(const std::any& options) {
    return new T(*std::any_cast<Options>(&options));
  }

  static constexpr Recipe kRecipe{T::kName,           &T::kSchema,     &typeid(T), Options::kNames,
                                  Options::kRequired, default_options, open,       construct};
};

using Recipes = std::span<const Recipe* const>;

/// The transforms of one folder. Only its `all.cpp` asks for their recipes, and so compiles them.
template <class... Transforms>
struct Family {
  static constexpr std::array kRecipes{&RecipeOf<Transforms>::kRecipe...};
};

/// The registry calls these to collect each family's recipes. If a family registered itself from a
/// static initialiser, the linker could drop it, since nothing else in a static library need refer
/// to it.
Recipes crop_recipes();
Recipes detection_recipes();
Recipes intensity_recipes();
Recipes io_recipes();
Recipes label_recipes();
Recipes mr_recipes();
Recipes post_recipes();
Recipes spatial_recipes();
Recipes utility_recipes();

}  // namespace voxaug::detail
