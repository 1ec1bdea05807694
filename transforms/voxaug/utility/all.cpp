#include "voxaug/utility/all.h"

voxaug::detail::Recipes voxaug::detail::utility_recipes() { return UtilityFamily::kRecipes; }
