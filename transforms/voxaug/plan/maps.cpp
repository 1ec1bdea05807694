#include "voxaug/plan/maps.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

namespace voxaug::detail {

Footprint footprint_of(Footprint wanted, std::int64_t size, Boundary boundary) {
  auto [first, end] = wanted;
  if (boundary == Boundary::kWrap && (first < 0 || end > size)) return {.first = 0, .end = size};
  if (boundary == Boundary::kReflect || boundary == Boundary::kSymmetric) {
    if (wanted.first < 0) end = std::max(end, 1 - wanted.first);
    if (wanted.end > size) first = std::min(first, (2 * size) - 1 - wanted.end);
  }
  first = std::clamp<std::int64_t>(first, 0, size - 1);
  return {.first = first, .end = std::clamp(end, first + 1, size)};
}

AxisTaps AxisTaps::identity(std::int64_t length) {
  AxisTaps taps{.index = std::vector<int>(length), .weight = std::vector<double>(length, 1)};
  std::iota(taps.index.begin(), taps.index.end(), 0);
  return taps;
}

Dims SeparableMap::shape() const {
  Dims shape;
  for (const AxisTaps& taps : axes) shape.push_back(taps.size());
  return shape;
}

void SeparableMap::crop(int axis, std::int64_t start, std::int64_t length) {
  AxisTaps& taps = axes[axis];
  const auto keep = [&](auto& table) {
    table.resize((start + length) * taps.width);
    table.erase(table.begin(), table.begin() + (start * taps.width));
  };
  keep(taps.index);
  if (blends) keep(taps.weight);
}

Footprint SeparableMap::trim_source(int axis, std::int64_t /*size*/) {
  // As an unsigned number `kOutside` is the highest, which keeps branches out of the loops.
  unsigned lowest = kOutside;
  int last = 0;
  for (const int index : axes[axis].index) {
    lowest = std::min<unsigned>(lowest, index);
    last = std::max(last, index);
  }
  const int first = std::max(static_cast<int>(lowest), 0);
  for (int& index : axes[axis].index) index -= index == kOutside ? 0 : first;
  return {.first = first, .end = last + 1};
}

Traversal SeparableMap::follow(Traversal on_source) const {
  const AxisTaps& taps = axes[on_source.axis];
  auto read = taps.index | std::views::filter([](int index) { return index != kOutside; });
  return {on_source.axis, on_source.descends != (!read.empty() && read.front() > read.back())};
}

void WarpMap::require_within_reach(const Dims& shape, const Affine& to_source) {
  // This limit leaves room for a displacement, so that a voxel's index still fits an int.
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

void WarpMap::displace(const Tensor& field, const Affine& gain, const Displacement::Knot* knots) {
  Dims expected = shape_.with(0, shape_.size());
  if (knots != nullptr && field.rank() > 1) expected[1] = field.shape()[1];
  require(field.shape() == expected, "a displacement of the shape ", field.shape(),
          " does not fit the grid ", shape_);
  field_ = field.footprint();
  displacement_.field = field.data<float>();
  displacement_.strides[0] = field.strides()[0];
  for (int row = 0; row < shape_.size(); ++row) {
    displacement_.strides.at(1 + row + absent()) = field.strides()[1 + row];
    for (int column = 0; column < shape_.size(); ++column)
      displacement_.matrix.at(row + absent()).at(column + absent()) =
          static_cast<float>(gain(row, column));
  }
  if (knots == nullptr) return;
  displacement_.knots = knots;
  displacement_.knot_strides.at(absent()) = 1;
  displacement_.plane = std::exchange(displacement_.strides.at(1 + absent()), 0);
}

void WarpMap::crop(int axis, std::int64_t start, std::int64_t length) {
  for (int row = 0; row < 3; ++row) origin_.at(row) += start * steps_.at(axis + absent()).at(row);
  shape_[axis] = length;
}

Footprint WarpMap::trim_source(int axis, std::int64_t size) {
  if (is_displaced()) return {.first = 0, .end = size};
  std::int64_t lowest = origin_.at(axis + absent());
  std::int64_t highest = lowest;
  for (int k = 0; k < shape_.size(); ++k) {
    const std::int64_t span = steps_.at(k + absent()).at(axis + absent()) * (shape_[k] - 1);
    (span < 0 ? lowest : highest) += span;
  }
  Footprint read = footprint_of(
      {.first = voxel_below(lowest) - (Support::kMost / 2),
       .end = voxel_below(highest) + (Support::kMost / 2) + 1},
      size, reader_.out_of_bounds == OutOfBounds::kWrap ? Boundary::kWrap : reader_.boundary);
  read.first -= read.first % 2;  // Ties round to the even voxel, which must stay even.
  origin_.at(axis + absent()) -= read.first * kVoxel;
  return read;
}

Traversal WarpMap::follow(Traversal on_source) const {
  const auto step = [&](int axis) {
    return steps_.at(axis + absent()).at(on_source.axis + absent());
  };
  int closest = 0;
  for (int axis = 1; axis < shape_.size(); ++axis) {
    if (std::abs(step(axis)) > std::abs(step(closest))) closest = axis;
  }
  return {closest, on_source.descends != (step(closest) < 0)};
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
    job.displacement.knots += std::int64_t{start} * displacement_.knot_strides.at(axis);
    job.displacement.knot_strides.at(k) = step * displacement_.knot_strides.at(axis);
  }
}

}  // namespace voxaug::detail
