#include "voxaug/sample/inverse_displacement.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>

namespace voxaug::detail {
namespace {

/// The tolerance of the inversion, in voxels.
constexpr double kCloseEnough = 1e-4;

using Vector = Eigen::Vector3d;

Vector as_vector(const Location& position) { return {position[0], position[1], position[2]}; }
Location as_location(const Vector& vector) { return {vector[0], vector[1], vector[2]}; }

Eigen::Matrix3d linear_part(const Affine& map) {
  return Eigen::Matrix<double, 4, 4, Eigen::RowMajor>(map.values.data()).topLeftCorner<3, 3>();
}

/// Calls `visit(point)` for a lattice over the faces of the cube from -1 to 1.
template <class Visitor>
void for_each_on_faces(const Dims& counts, Visitor visit) {
  for (std::int64_t i = 0; i < counts.product(); ++i) {
    const Dims place = unravel(i, counts);
    Location point{};
    for (int axis = 0; axis < counts.size(); ++axis)
      point.at(axis) =
          (2 * static_cast<double>(place[axis]) / static_cast<double>(counts[axis] - 1)) - 1;
    if (std::ranges::any_of(point, [](double x) { return std::abs(x) == 1; })) visit(point);
  }
}

}  // namespace

InverseDisplacement::InverseDisplacement(const Movement& movement, Queue& queue)
    : field_(Plan(movement.bend->field.tensor, movement.bend->field.ready).read(queue)),
      shape_(field_.shape().without(0)),
      to_previous_(movement.to_previous.restricted(shape_.size())),
      gain_(movement.bend->gain.restricted(shape_.size())) {
  for (int row = 0; row < 3; ++row) gain_(row, 3) = 0;
  slope_ = mean_slope();
}

Location InverseDisplacement::displacement_at(const Location& inside) const {
  const int rank = shape_.size();
  const float* values = field_.data<float>();
  Location sum{};
  for (unsigned corner = 0; corner < 1U << static_cast<unsigned>(rank); ++corner) {
    double weight = 1;
    std::int64_t offset = 0;
    for (int axis = 0; axis < rank; ++axis) {
      const bool is_upper = ((corner >> static_cast<unsigned>(axis)) & 1U) != 0;
      const auto below = static_cast<std::int64_t>(inside.at(axis));
      const double fraction = inside.at(axis) - static_cast<double>(below);
      weight *= is_upper ? fraction : 1 - fraction;
      offset += std::min(below + (is_upper ? 1 : 0), shape_[axis] - 1) * field_.strides()[axis + 1];
    }
    for (int component = 0; component < rank; ++component)
      sum.at(component) += weight * values[offset + (component * field_.strides()[0])];
  }
  return gain_ * sum;
}

Location InverseDisplacement::source_of(const Location& position) const {
  Location inside{};
  for (int axis = 0; axis < shape_.size(); ++axis)
    inside.at(axis) = std::clamp(position.at(axis), 0.0, static_cast<double>(shape_[axis] - 1));
  const Location beyond = as_location(as_vector(position) - as_vector(inside));
  return as_location(as_vector(to_previous_ * inside) + as_vector(displacement_at(inside)) +
                     as_vector(slope_ * beyond));
}

Affine InverseDisplacement::mean_slope() const {
  constexpr int kLines = 5;
  const Dims lattice = Dims::filled(shape_.size(), kLines);
  Affine slope;
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) continue;
    const auto length = static_cast<double>(shape_[axis] - 1);
    Vector sum = Vector::Zero();
    for (std::int64_t line = 0; line < lattice.product(); ++line) {
      const Dims place = unravel(line, lattice);
      Location first{};
      for (int k = 0; k < shape_.size(); ++k)
        first.at(k) = static_cast<double>(place[k] * (shape_[k] - 1)) / (kLines - 1);
      Location last = first;
      first.at(axis) = 0;
      last.at(axis) = length;
      sum += as_vector(source_of(last)) - as_vector(source_of(first));
    }
    for (int row = 0; row < 3; ++row)
      slope(row, axis) = sum[row] / (length * static_cast<double>(lattice.product()));
  }
  return slope;
}

InverseDisplacement::Guess InverseDisplacement::refine(const Location& start,
                                                       const Location& source) const {
  constexpr int kMostSteps = 40;
  constexpr double kProbe = 1e-2;
  constexpr double kLeastShare = 1.0 / 64;
  const auto miss_at = [&](const Vector& position) -> Vector {
    return as_vector(source_of(as_location(position))) - as_vector(source);
  };
  Vector position = as_vector(start);
  Vector miss = miss_at(position);
  for (int step = 0; step < kMostSteps && miss.norm() > kCloseEnough; ++step) {
    Eigen::Matrix3d slope;
    for (int axis = 0; axis < 3; ++axis)
      slope.col(axis) = (miss_at(position + (kProbe * Vector::Unit(axis))) - miss) / kProbe;
    Vector change = slope.inverse() * miss;
    if (!change.allFinite()) break;
    double share = 1;
    while (share >= kLeastShare && miss_at(position - (share * change)).norm() >= miss.norm())
      share /= 2;
    if (share < kLeastShare) break;
    position -= share * change;
    miss = miss_at(position);
  }
  return {.position = as_location(position), .error = miss.norm()};
}

Location InverseDisplacement::operator()(const Location& source) const {
  // The first guess inverts the affine approximation of the deformation.
  const Vector start =
      linear_part(slope_).inverse() * (as_vector(source) - as_vector(source_of({})));
  if (!start.allFinite()) {
    constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
    require(!as_vector(source).allFinite(), "the deformation collapses the image");
    return {kUnknown, kUnknown, kUnknown};
  }
  Guess best = refine(as_location(start), source);
  // Near a fold Newton's method can stall, so it starts again from further and further away.
  constexpr int kFarthest = 64;
  for (int distance = 1; distance <= kFarthest && best.error > kCloseEnough; distance *= 2) {
    const Vector stalled = as_vector(best.position);
    for_each_on_faces(Dims::filled(shape_.size(), 3), [&](const Location& direction) {
      if (best.error <= kCloseEnough) return;
      const Guess guess = refine(as_location(stalled + (distance * as_vector(direction))), source);
      if (guess.error < best.error) best = guess;
    });
  }
  return best.position;
}

Corners InverseDisplacement::around(const Affine& frame, bool ball) const {
  // A field is smooth over several voxels, so the surface is followed at every second one.
  constexpr double kFewest = 5;
  constexpr double kMost = 33;
  Dims counts;
  for (int axis = 0; axis < shape_.size(); ++axis)
    counts.push_back(static_cast<int>(std::clamp(frame.spacing(axis) + 2, kFewest, kMost)) | 1);
  const Vector half_voxel(0.5, 0.5, shape_.size() == 3 ? 0.5 : 0);
  Vector low = Vector::Constant(std::numeric_limits<double>::infinity());
  Vector high = -low;
  for_each_on_faces(counts, [&](const Location& point) {
    const Location on_surface = ball ? as_location(as_vector(point).normalized()) : point;
    const Vector moved =
        as_vector((*this)(as_location(as_vector(frame * on_surface) - half_voxel))) + half_voxel;
    low = low.cwiseMin(moved);
    high = high.cwiseMax(moved);
  });
  return {.low = as_location(low), .high = as_location(high)};
}

}  // namespace voxaug::detail
