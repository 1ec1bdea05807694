#pragma once

#include <array>

#include "voxaug/core/affine.h"
#include "voxaug/core/dims.h"

namespace voxaug {

/// A voxel grid: the spatial shape of a volume, and the affine that places it in world coordinates.
struct Grid {
  Dims shape;
  Affine affine;
};

/// The world axis that a voxel axis runs along, and whether the two point in opposite directions.
struct AxisDirection {
  int world_axis = 0;
  bool reversed = false;
};

using AxisDirections = std::array<AxisDirection, 3>;

/// Finds the nearest world axis for each of the first `rank` voxel axes. No world axis is used
/// twice.
AxisDirections closest_directions(const Affine& affine, int rank);

/// The rotation or reflection in the first `rank` axes, without spacing, shear or origin.
Affine rotation_of(const Affine& affine, int rank);

}  // namespace voxaug
