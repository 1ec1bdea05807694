/// @file
/// The transforms that can be built by name: the library's, and those that a program adds. These
/// functions may be called from any thread, and a definition lasts as long as the program.

#pragma once

#include "voxaug/pipeline/definition.h"

namespace voxaug {
namespace detail {

/// The suffixes of a transform's name: none for the array form, and three for the dictionary form.
inline constexpr std::array<std::string_view, 4> kFormEndings{"", "d", "D", "Dict"};

const Definition& register_recipe(const Recipe& recipe);

}  // namespace detail

/// Registers your transform `T`, so that pipeline files can name it. `T` must be a `KeyedTransform`
/// with a `kName`, a `kSchema`, and `Options` that have `VOXAUG_ARGUMENTS`. Throws if another
/// transform has that name, or the schema is incomplete.
template <class T>
const Definition& register_transform() {
  return detail::register_recipe(detail::RecipeOf<T>::kRecipe);
}

std::vector<const Definition*> registered_transforms();

/// Finds a transform by the name of either form, such as "Flip" or "Flipd". Null if there is none.
const Definition* find_definition(std::string_view name);
/// Finds the definition of `step`. Null unless its exact class is registered; a base class does not
/// count.
const Definition* find_definition(const Transform& step);

}  // namespace voxaug
