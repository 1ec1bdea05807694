// The transforms that can be built by name: the library's, and those that a program adds. These
// functions may be called from any thread, and a definition lasts as long as the program.

#pragma once

#include "voxaug/pipeline/definition.h"

namespace voxaug {
namespace detail {

/// What follows a transform's name in that of its array form, and of its dictionary form.
inline constexpr std::array<std::string_view, 4> kFormEndings{"", "d", "D", "Dict"};

const Definition& register_recipe(const Recipe& recipe);

}  // namespace detail

/// Lets pipeline files hold `T`, a `KeyedTransform` with a `kName`, a `kSchema`, and `Options` that
/// have `VOXAUG_ARGUMENTS`. Throws if another transform has that name, or the schema is incomplete.
template <class T>
const Definition& register_transform() {
  return detail::register_recipe(detail::RecipeOf<T>::kRecipe);
}

std::vector<const Definition*> registered_transforms();

/// By the name of either form, such as "Flip" or "Flipd". Null if there is none.
const Definition* find_definition(std::string_view name);
/// Null unless the very class of `step` is registered, and not just a base of it.
const Definition* find_definition(const Transform& step);

}  // namespace voxaug
