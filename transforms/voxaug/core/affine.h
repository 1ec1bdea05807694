#pragma once

#include <array>
#include <iosfwd>

namespace voxaug {

/// A homogeneous 4x4 matrix, usually from voxel indices to RAS millimetres. Two-dimensional data
/// uses the first two axes. A plain array, so that no public header needs Eigen.
struct Affine {
  /// Row by row. The identity by default.
  std::array<double, 16> values{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};

  double& operator()(int row, int column) { return values[(4 * row) + column]; }
  double operator()(int row, int column) const { return values[(4 * row) + column]; }
  bool operator==(const Affine&) const = default;

  /// Returns a copy that keeps the first `rank` axes and is the identity on the others.
  Affine restricted(int rank) const;

  /// The voxel spacing along `axis`, which is the length of that column.
  double spacing(int axis) const;

  bool is_finite() const;

  /// Whether each entry is within `tolerance + 1e-5 * abs(b)` of the matching entry b of `other`.
  bool is_close(const Affine& other, double tolerance) const;
};

Affine operator*(const Affine& a, const Affine& b);

/// The map x with `a * x == b`. Throws if `a` is singular.
Affine solve(const Affine& a, const Affine& b);

std::ostream& operator<<(std::ostream& out, const Affine& affine);

}  // namespace voxaug
