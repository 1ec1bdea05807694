#include "voxaug/spatial/all.h"

voxaug::detail::Recipes voxaug::detail::spatial_recipes() { return SpatialFamily::kRecipes; }
