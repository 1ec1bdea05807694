#include "voxaug/formats/placement.h"

#include <cmath>

#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

/// The least volume of a voxel, as a share of what it would have with right angles.
constexpr double kFlattest = 1e-7;

Vector3 cross(const Vector3& a, const Vector3& b) {
  return {(a[1] * b[2]) - (a[2] * b[1]), (a[2] * b[0]) - (a[0] * b[2]),
          (a[0] * b[1]) - (a[1] * b[0])};
}

}  // namespace

Vector3 column_of(const Affine& affine, int column) {
  return {affine(0, column), affine(1, column), affine(2, column)};
}

void set_column(Affine& affine, int column, const Vector3& vector, double scale) {
  for (int row = 0; row < 3; ++row) affine(row, column) = vector[row] * scale;
}

double dot(const Vector3& a, const Vector3& b) {
  return (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]);
}

Vector3 unit(const Vector3& vector) {
  const double length = std::sqrt(dot(vector, vector));
  return {vector[0] / length, vector[1] / length, vector[2] / length};
}

Vector3 normal_of(const Affine& affine) {
  return unit(cross(column_of(affine, 0), column_of(affine, 1)));
}

bool is_regular(const Affine& affine) {
  const double volume =
      dot(cross(column_of(affine, 0), column_of(affine, 1)), column_of(affine, 2));
  return affine.is_finite() &&
         std::abs(volume) > kFlattest * affine.spacing(0) * affine.spacing(1) * affine.spacing(2);
}

void check_placement(const Affine& affine) {
  if (!is_regular(affine))
    fail(ErrorKind::kFile, "the affine ", affine, " is singular or not finite");
}

}  // namespace voxaug::detail
