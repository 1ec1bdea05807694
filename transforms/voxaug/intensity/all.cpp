#include "voxaug/intensity/all.h"

voxaug::detail::Recipes voxaug::detail::intensity_recipes() { return IntensityFamily::kRecipes; }
