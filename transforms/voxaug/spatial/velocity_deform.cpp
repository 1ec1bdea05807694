#include "voxaug/spatial/velocity_deform.h"

#include <algorithm>
#include <cmath>

#include "voxaug/primitives/coarse_field.h"

namespace voxaug {
namespace {

/// The flow is followed on a grid with this many steps between two drawn points.
constexpr int kStepsBetweenPoints = 6;
constexpr int kSquarings = 6;

constexpr Sampler kBetweenPoints{.align_corners = true};

/// Turns velocities, in voxels of `size`, into the displacement after one unit of time. A step so
/// short that it is straight is composed with itself again and again.
void integrate(Plan& field, const Dims& size, Run& run) {
  const Dims grid = field.shape().without(0);
  Affine to_steps;
  for (int axis = 0; axis < size.size(); ++axis)
    to_steps(axis, axis) =
        static_cast<double>(grid[axis] - 1) / std::max(static_cast<double>(size[axis] - 1), 1.0);
  field.apply(run, Plan::Op::kMultiply, std::ldexp(1, -kSquarings));
  for (int squaring = 0; squaring < kSquarings; ++squaring) {
    const Term first_half = field.as_term(run);
    detail::resample(field, {.shape = grid, .bend = {{field.make_contiguous(run), to_steps}}}, run);
    field.apply(run, Plan::Op::kAdd, first_half);
  }
}

}  // namespace

RandVelocityDeform::RandVelocityDeform(const Options& options)
    : Elastic(kName, options, kAnyRank, /*helpers=*/0), spacing_(options.spacing) {
  for (const double spacing : spacing_)
    require_argument(spacing >= 1, "spacing must be at least one voxel, got ", spacing);
}

std::optional<Elastic::Deformation> RandVelocityDeform::draw(bool fired, const Dims& size,
                                                             const Matrix& matrix, Run& run) const {
  if (!fired) return std::nullopt;
  spacing_.require_one_each("spacing", size.size(), "spatial axes");
  Dims points;
  Dims grid;
  for (int axis = 0; axis < size.size(); ++axis) {
    const auto gaps =
        static_cast<std::int64_t>(std::ceil(static_cast<double>(size[axis] - 1) / spacing_[axis]));
    points.push_back(std::max<std::int64_t>(gaps, 0) + 1);
    grid.push_back(std::min(size[axis], (gaps * kStepsBetweenPoints) + 1));
  }
  Random& random = draws()->parameters();
  const double magnitude = magnitudes().draw(random);
  std::vector<float> velocities(Tensor::bytes_for(points.with(0, size.size()), DType::kFloat32) /
                                sizeof(float));
  for (float& velocity : velocities) velocity = static_cast<float>(magnitude * random.normal());
  run.note_draw("velocities", velocities);
  const Affine centred = matrix(ranges().draw(random));
  const auto bend = [=, &run](Device device) {
    Plan field = detail::planned(velocities, points.with(0, size.size()), device, run);
    field.resample(run, detail::enlarging_map(points, grid, kBetweenPoints));
    integrate(field, size, run);
    return detail::enlarged_bend(field, detail::enlarging_map(grid, size, kBetweenPoints), centred,
                                 run);
  };
  return Deformation{.centred = centred, .bend = bend};
}

}  // namespace voxaug
