#include "voxaug/detection/all.h"

voxaug::detail::Recipes voxaug::detail::detection_recipes() { return DetectionFamily::kRecipes; }
