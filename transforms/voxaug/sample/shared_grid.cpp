#include "voxaug/sample/image.h"

#include <algorithm>

namespace voxaug::detail {
namespace {

/// An image's first voxel in RAS millimetres, and the vector to its last voxel along each axis.
struct Extent {
  Extent(const Image& image, const Dims& shape) {
    for (int row = 0; row < 3; ++row) {
      const double sign = image.meta.lps && row < 2 ? -1 : 1;
      origin[row] = sign * image.meta.affine(row, 3);
      for (int axis = 0; axis + 1 < shape.size(); ++axis) {
        steps[axis][row] = sign * image.meta.affine(row, axis);
        edges[axis][row] = steps[axis][row] * static_cast<double>(shape[axis + 1] - 1);
      }
    }
  }

  using Vector = std::array<double, 3>;
  Vector origin{};
  std::array<Vector, 3> steps{};
  std::array<Vector, 3> edges{};
};

/// The furthest that a corner of `b` lies from that of `a`, in steps along one axis of `a`.
double furthest_corner(const Extent& a, const Extent& b, int axis) {
  const auto along = [&step = a.steps[axis]](const Extent::Vector& v) {
    return (v[0] * step[0]) + (v[1] * step[1]) + (v[2] * step[2]);
  };
  double lowest = along(b.origin) - along(a.origin);
  double highest = lowest;
  for (int edge = 0; edge < 3; ++edge) {
    const double shift = along(b.edges[edge]) - along(a.edges[edge]);
    (shift < 0 ? lowest : highest) += shift;
  }
  return std::max(-lowest, highest) / along(a.steps[axis]);
}

}  // namespace

bool share_a_grid(const Image& a, const Image& b, bool any_resolution) {
  const Dims shape = a.plan.shape();
  const Dims other = b.plan.shape();
  const int rank = shape.size() - 1;
  if (rank < 1 || rank > 3 || other.size() != shape.size()) return true;
  const bool same_shape = std::equal(shape.begin() + 1, shape.end(), other.begin() + 1);
  if (!same_shape && !any_resolution) return false;
  if (!a.meta.has_geometry() || !b.meta.has_geometry()) return true;
  if (same_shape && a.meta.lps == b.meta.lps && a.meta.affine == b.meta.affine) return true;
  const Extent first(a, shape);
  const Extent second(b, other);
  for (int axis = 0; axis < rank; ++axis) {
    const double coarseness =
        static_cast<double>(shape[axis + 1]) / static_cast<double>(other[axis + 1]);
    if (furthest_corner(first, second, axis) >= (same_shape ? 0.5 : std::max(coarseness, 1.0)))
      return false;
  }
  return true;
}

}  // namespace voxaug::detail
