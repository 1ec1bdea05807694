#pragma once

#include "voxaug/sample/coordinates.h"

namespace voxaug::detail {

/// Whether the padding that a step has given `image` shows a mirrored or wrapped copy of `object`,
/// a box in the voxels from before the step. Ignores any elastic deformation.
bool is_shown_again(const Corners& object, const Image& image);

}  // namespace voxaug::detail
