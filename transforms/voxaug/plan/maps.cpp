#include "voxaug/plan/maps.h"

#include <algorithm>
#include <cmath>

namespace voxaug::detail {

Dims SeparableMap::shape() const {
  Dims shape;
  for (const AxisTaps& taps : axes) shape.push_back(taps.size());
  return shape;
}

void WarpMap::require_within_reach(const Dims& shape, const Affine& to_source) {
  // With a displacement on top, a voxel's number still fits an int.
  constexpr double kFarthest = 0x1p30;
  for (int row = 0; row < shape.size(); ++row) {
    double farthest = std::abs(to_source(row, 3));
    for (int column = 0; column < shape.size(); ++column)
      farthest += std::abs(to_source(row, column)) * static_cast<double>(shape[column]);
    require(farthest < kFarthest, "the map ", to_source, " is not finite, or reaches past ",
            kFarthest, " voxels");
  }
}

WarpMap::WarpMap(const Dims& shape, const Affine& to_source, const Reader& reader)
    : shape_(shape), reader_(reader) {
  require_within_reach(shape, to_source);
  const auto fixed = [](double x) { return std::llrint(x * static_cast<double>(kVoxel)); };
  for (int row = 0; row < shape.size(); ++row) {
    origin_.at(row + absent()) = fixed(to_source(row, 3));
    for (int column = 0; column < shape.size(); ++column)
      steps_.at(column + absent()).at(row + absent()) = fixed(to_source(row, column));
  }
}

void WarpMap::displace(const Tensor& field, const Affine& gain) {
  require(field.shape() == shape_.with(0, shape_.size()), "a displacement of the shape ",
          field.shape(), " does not fit the grid ", shape_);
  displacement_.field = field.data<float>();
  displacement_.strides[0] = field.strides()[0];
  for (int row = 0; row < shape_.size(); ++row) {
    displacement_.strides.at(1 + row + absent()) = field.strides()[1 + row];
    for (int column = 0; column < shape_.size(); ++column)
      displacement_.matrix.at(row + absent()).at(column + absent()) =
          static_cast<float>(gain(row, column));
  }
}

WarpMap::Reach WarpMap::reach(int axis, std::int64_t size) const {
  if (is_displaced()) return {.first = 0, .end = size};
  std::int64_t lowest = origin_.at(axis + absent());
  std::int64_t highest = lowest;
  for (int k = 0; k < shape_.size(); ++k) {
    const std::int64_t span = steps_.at(k + absent()).at(axis + absent()) * (shape_[k] - 1);
    (span < 0 ? lowest : highest) += span;
  }
  const std::int64_t first = voxel_below(lowest) - (Support::kMost / 2);
  const std::int64_t end = voxel_below(highest) + (Support::kMost / 2) + 1;
  const bool comes_back =
      reader_.boundary != Boundary::kConstant && reader_.boundary != Boundary::kEdge;
  if (comes_back && (first < 0 || end > size)) return {.first = 0, .end = size};
  // An even start keeps the even voxels even, for ties.
  return {.first = std::clamp<std::int64_t>(first, 0, size - 1) / 2 * 2,
          .end = std::clamp<std::int64_t>(end, 1, size)};
}

void WarpMap::describe(WarpJob& job, const std::array<Walk, 3>& walks) const {
  job.absent_axes = absent();
  job.reader = reader_;
  job.origin = origin_;
  job.displacement = displacement_;
  for (int k = absent(); k < 3; ++k) {
    const auto [axis, start, step] = walks.at(k);
    for (int row = 0; row < 3; ++row) {
      job.origin.at(row) += start * steps_.at(axis).at(row);
      job.steps.at(k).at(row) = step * steps_.at(axis).at(row);
    }
    job.displacement.field += start * displacement_.strides.at(1 + axis);
    job.displacement.strides.at(1 + k) = step * displacement_.strides.at(1 + axis);
  }
}

}  // namespace voxaug::detail
