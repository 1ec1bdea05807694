#include "voxaug/io/all.h"

voxaug::detail::Recipes voxaug::detail::io_recipes() { return IoFamily::kRecipes; }
