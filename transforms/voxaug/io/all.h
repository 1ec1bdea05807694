#pragma once

#include "voxaug/io/image_file.h"
#include "voxaug/io/load_image.h"
#include "voxaug/io/load_segments.h"
#include "voxaug/io/save_image.h"
#include "voxaug/pipeline/recipe.h"

namespace voxaug::detail {

using IoFamily = Family<LoadImage, LoadSegments, SaveImage>;

}  // namespace voxaug::detail
