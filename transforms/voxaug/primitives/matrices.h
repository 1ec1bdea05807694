// Maps from the voxels of a new grid to those of an old one.

#pragma once

#include <string>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/core/dims.h"

namespace voxaug::detail {

/// The parts of an affine map. A part that is short or empty leaves the other axes alone.
struct AffineParameters {
  /// In radians: one angle in 2D, up to three in 3D.
  std::vector<double> rotate;
  /// The entries off the diagonal, row by row.
  std::vector<double> shear;
  std::vector<double> translate;
  std::vector<double> scale;

  /// Rotation times shear times translation times scale. `order` names the axis of each angle: in
  /// capitals the rotations multiply from left to right, and otherwise from right to left.
  Affine matrix(int rank, const std::string& order = "XYZ") const;
};

/// The all-zero map, for a warp whose displacement field holds absolute coordinates.
inline Affine no_position(int rank) { return AffineParameters{.scale = {0, 0, 0}}.matrix(rank); }

/// Throws unless `order` is a valid order of rotation axes, such as "XYZ".
void check_rotate_order(const std::string& transform, const std::string& order);

/// Converts `centred`, whose origins are the centres of the two grids, to a map from the voxel
/// indices of `target` to those of `source`.
Affine about_centres(const Affine& centred, const Dims& source, const Dims& target);

/// Converts a map in millimetres to one in the voxels of an image with this `affine`.
Affine in_voxels(const Affine& map, const Affine& affine, int rank);

/// From the voxels of a resized array to those of the original.
Affine resize_map(const Dims& from, const Dims& to, bool align_corners);

}  // namespace voxaug::detail
