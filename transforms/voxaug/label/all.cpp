#include "voxaug/label/all.h"

voxaug::detail::Recipes voxaug::detail::label_recipes() { return LabelFamily::kRecipes; }
