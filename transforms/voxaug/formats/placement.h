// The little geometry that the formats need. Eigen cannot be used beside ITK's own copy.

#pragma once

#include <array>

#include "voxaug/core/affine.h"

namespace voxaug::detail {

using Vector3 = std::array<double, 3>;

Vector3 column_of(const Affine& affine, int column);
void set_column(Affine& affine, int column, const Vector3& vector, double scale = 1);
double dot(const Vector3& a, const Vector3& b);
Vector3 unit(const Vector3& vector);

/// The normalised cross product of the first two axes.
Vector3 normal_of(const Affine& affine);

/// Whether the affine is finite and not singular.
bool is_regular(const Affine& affine);

/// Throws unless a file's affine `is_regular`.
void check_placement(const Affine& affine);

}  // namespace voxaug::detail
