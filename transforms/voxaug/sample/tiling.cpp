#include "voxaug/sample/coordinates.h"

#include <algorithm>
#include <utility>

namespace voxaug::detail {
namespace {

/// The box around the centres of all voxels.
Corners centres_of(const Dims& shape) {
  Corners centres;
  for (int axis = 0; axis < shape.size(); ++axis) {
    centres.low.at(axis) = 0.5;
    centres.high.at(axis) = static_cast<double>(shape[axis]) - 0.5;
  }
  return centres;
}

Corners mapped(const Affine& map, const Corners& box) {
  return Corners::around(for_corners(map) * box.frame());
}

bool meet(const Corners& a, const Corners& b, int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    if (a.low.at(axis) > b.high.at(axis) || b.low.at(axis) > a.high.at(axis)) return false;
  }
  return true;
}

/// Moves `box` along one axis to its copy in the padding before the image (`side` -1) or after it
/// (1). A `side` of 0 only clips it to the image. Returns whether any of the box is left.
bool move_to_copy(Corners& box, int axis, int side, double length, Boundary boundary) {
  double low = std::max(box.low.at(axis), 0.0);
  double high = std::min(box.high.at(axis), length);
  if (side != 0 && boundary == Boundary::kWrap) {
    low += side * length;
    high += side * length;
  } else if (side != 0) {
    // kReflect mirrors about the centre of the outer voxel, which it does not show again.
    const double inset = boundary == Boundary::kReflect ? 0.5 : 0;
    const double twice_mirror = 2 * (side < 0 ? inset : length - inset);
    low = twice_mirror - std::exchange(high, twice_mirror - low);
    side < 0 ? high = std::min(high, 0.0) : low = std::max(low, length);
  }
  box.low.at(axis) = low;
  box.high.at(axis) = high;
  return low < high;
}

}  // namespace

bool is_shown_again(const Corners& object, const Image& image) {
  if (!image.movement || !image.movement->tiling) return false;
  const Movement::Tiling& tiling = *image.movement->tiling;
  const int rank = tiling.shape.size();
  const Affine to_tile = tiling.to_tile.restricted(rank);
  const Affine from_tile = solve(to_tile, {});
  const Corners original =
      mapped(to_tile * solve(image.movement->to_previous.restricted(rank), {}), object);
  const Corners view = centres_of(image.spatial_shape());
  const Corners view_of_tile = mapped(to_tile, view);

  const Dims sides = Dims::filled(rank, 3);
  for (std::int64_t neighbour = 0; neighbour < sides.product(); ++neighbour) {
    const Dims place = unravel(neighbour, sides);
    Corners copy = original;
    bool exists = place != Dims::filled(rank, 1);
    for (int axis = 0; axis < rank && exists; ++axis) {
      exists = move_to_copy(copy, axis, static_cast<int>(place[axis]) - 1,
                            static_cast<double>(tiling.shape[axis]), tiling.boundary);
    }
    // Two rotated boxes are disjoint if an axis of either one separates them, so both frames are
    // tested.
    if (exists && meet(copy, view_of_tile, rank) && meet(mapped(from_tile, copy), view, rank))
      return true;
  }
  return false;
}

}  // namespace voxaug::detail
