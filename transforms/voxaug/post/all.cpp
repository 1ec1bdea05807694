#include "voxaug/post/all.h"

voxaug::detail::Recipes voxaug::detail::post_recipes() { return PostFamily::kRecipes; }
