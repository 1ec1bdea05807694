// Whether the voxels of two images can be paired.

#pragma once

#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// Whether the corner voxels of two images lie within half a voxel of each other in the world. With
/// `any_resolution` their shapes may differ, and a voxel of the coarser one is allowed.
///
/// True if either has no affine, or a shape that is not that of an image.
bool share_a_grid(const Image& a, const Image& b, bool any_resolution);

}  // namespace voxaug::detail
