#include "voxaug/crop/all.h"

voxaug::detail::Recipes voxaug::detail::crop_recipes() { return CropFamily::kRecipes; }
