#include "voxaug/primitives/matrices.h"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace voxaug::detail {
namespace {

/// A 2D rotation is one about the third axis.
Affine turn_about(int axis, double angle) {
  const int from = (axis + 1) % 3;
  const int towards = (axis + 2) % 3;
  Affine turn;
  turn(from, from) = turn(towards, towards) = std::cos(angle);
  turn(towards, from) = std::sin(angle);
  turn(from, towards) = -turn(towards, from);
  return turn;
}

Affine rotation(const std::vector<double>& angles, int rank, const std::string& order) {
  if (angles.empty()) return {};
  require(rank > 1, "a rotation needs two or three spatial axes");
  if (rank == 2) return turn_about(2, angles.front());
  require(angles.size() <= order.size(), "rotate_order '", order, "' is too short for ",
          angles.size(), " angles");
  Affine result;
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const Affine turn = turn_about(std::tolower(order[i]) - 'x', angles[i]);
    result = std::isupper(order[i]) != 0 ? result * turn : turn * result;
  }
  return result;
}

Affine shearing(const std::vector<double>& entries, int rank) {
  Affine result;
  auto entry = entries.begin();
  for (int row = 0; row < rank; ++row) {
    for (int column = 0; column < rank && entry != entries.end(); ++column) {
      if (row == column) continue;
      Affine one;
      one(row, column) = *entry++;
      result = one * result;
    }
  }
  return result;
}

}  // namespace

Affine AffineParameters::matrix(int rank, const std::string& order) const {
  Affine moved_and_scaled;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis < std::ssize(translate)) moved_and_scaled(axis, 3) = translate[axis];
    if (axis < std::ssize(scale)) moved_and_scaled(axis, axis) = scale[axis];
  }
  return rotation(rotate, rank, order) * shearing(shear, rank) * moved_and_scaled;
}

void check_rotate_order(const std::string& transform, const std::string& order) {
  const auto only = [&](const char* letters) {
    return order.find_first_not_of(letters) == std::string::npos;
  };
  require(!order.empty() && order.size() <= 3 && (only("xyz") || only("XYZ")) &&
              std::ranges::adjacent_find(order) == order.end(),
          transform,
          ": rotate_order needs one to three of x, y and z, all in one case and none twice in a "
          "row, got '",
          order, "'");
}

Affine about_centres(const Affine& centred, const Dims& source, const Dims& target) {
  Affine map = centred;
  for (int row = 0; row < source.size(); ++row) {
    map(row, 3) += static_cast<double>(source[row] - 1) / 2;
    for (int column = 0; column < target.size(); ++column)
      map(row, 3) -= centred(row, column) * static_cast<double>(target[column] - 1) / 2;
  }
  return map;
}

Affine in_voxels(const Affine& map, const Affine& affine, int rank) {
  Affine result = map;
  for (int row = 0; row < rank; ++row) {
    require(affine.spacing(row) > 0, "a map in millimetres needs a spacing, but the affine is ",
            affine);
    result(row, 3) /= affine.spacing(row);
    for (int column = 0; column < rank; ++column)
      result(row, column) *= affine.spacing(column) / affine.spacing(row);
  }
  return result;
}

Affine resize_map(const Dims& from, const Dims& to, bool align_corners) {
  Affine map;
  for (int axis = 0; axis < from.size() && from != to; ++axis) {
    const auto n = static_cast<double>(from[axis]);
    const auto m = static_cast<double>(to[axis]);
    if (align_corners) {
      map(axis, axis) = m > 1 ? (n - 1) / (m - 1) : 0;
    } else {
      map(axis, axis) = n / m;
      map(axis, 3) = ((n / m) - 1) / 2;
    }
  }
  return map;
}

}  // namespace voxaug::detail
