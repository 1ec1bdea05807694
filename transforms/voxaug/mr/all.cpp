#include "voxaug/mr/all.h"

voxaug::detail::Recipes voxaug::detail::mr_recipes() { return MrFamily::kRecipes; }
