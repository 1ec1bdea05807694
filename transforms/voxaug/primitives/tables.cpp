#include "voxaug/primitives/tables.h"

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/elementary.h"
#include "voxaug/primitives/matrices.h"

namespace voxaug::detail {
namespace {

/// Mirrors a coordinate on an axis of `n` voxels, until it lies within the axis or its margins.
double reflected(double x, int n, bool align_corners) {
  const double margin = align_corners ? 0 : 0.5;
  const double span = n - 1 + (2 * margin);
  const double phase = std::fmod(std::abs(x + margin), 2 * span);
  return (phase < span ? phase : (2 * span) - phase) - margin;
}

/// Rounds by plain arithmetic, which is vectorised where `floor` and `nearbyint` are not.
VOXAUG_VECTORISED AxisTaps taps_along(int n, std::vector<double> places, const Sampler& sampler) {
  if (sampler.padding == Padding::kReflection && n > 1) {
    for (double& x : places) x = reflected(x, n, sampler.align_corners);
  }
  // With zero padding, all positions two or more voxels outside read the same, so they are clamped.
  const double beyond = sampler.padding == Padding::kZeros ? 2 : 0;
  for (const double last = n - 1 + beyond; double& x : places) {
    x = select(x > -beyond, x, -beyond);
    x = select(x < last, x, last);
  }
  const auto voxel = [n](int i) {
    return static_cast<unsigned>(i) < static_cast<unsigned>(n) ? i : kOutside;
  };
  const auto m = std::ssize(places);
  AxisTaps taps{.width = sampler.is_nearest() ? 1 : 2};
  taps.index.resize(m * taps.width);
  if (sampler.is_nearest()) {
    for (std::int64_t i = 0; i < m; ++i)
      taps.index[i] = voxel(static_cast<int>(FloatLayout<double>::split(places[i]).whole));
    return taps;
  }
  taps.weight.resize(2 * m);
  for (std::int64_t i = 0; i < m; ++i) {
    const double x = places[i];
    const double whole = static_cast<int>(x);
    const double below = whole - select(whole > x, 1.0, 0.0);
    taps.index[2 * i] = voxel(static_cast<int>(below));
    taps.index[(2 * i) + 1] = voxel(static_cast<int>(below) + 1);
    taps.weight[2 * i] = below + 1 - x;
    taps.weight[(2 * i) + 1] = x - below;
  }
  return taps;
}

SeparableMap map_at(const Dims& source, const Dims& shape, const Sampler& sampler,
                    const auto& coordinate) {
  SeparableMap map{.blends = !sampler.is_nearest()};
  map.axes.reserve(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::vector<double> places(shape[axis]);
    for (int i = 0; i < shape[axis]; ++i) places[i] = coordinate(axis, i);
    map.axes.push_back(taps_along(static_cast<int>(source[axis]), std::move(places), sampler));
  }
  return map;
}

AxisTaps area_taps(std::int64_t n, std::int64_t m) {
  const auto first = [&](std::int64_t i) { return i * n / m; };
  const auto count = [&](std::int64_t i) {
    return static_cast<int>(((((i + 1) * n) + m - 1) / m) - first(i));
  };
  AxisTaps taps;
  for (std::int64_t i = 0; i < m; ++i) taps.width = std::max(taps.width, count(i));
  for (std::int64_t i = 0; i < m; ++i) {
    for (int tap = 0; tap < taps.width; ++tap) {
      taps.index.push_back(tap < count(i) ? static_cast<int>(first(i) + tap) : kOutside);
      taps.weight.push_back(1.0 / count(i));
    }
  }
  return taps;
}

/// Maps a grid axis to a source axis through normalised coordinates in [-1, 1], with torch's
/// rounding.
template <class Real>
class NormalisedAxis {
 public:
  NormalisedAxis(double step, double start, std::int64_t source_size, std::int64_t target_size,
                 bool align_corners)
      : n_(static_cast<Real>(source_size)),
        target_size_(target_size),
        align_corners_(align_corners) {
    const auto [source_scale, source_offset] = normaliser(source_size);
    const auto [target_scale, target_offset] = normaliser(target_size);
    const double inverse = 1 / double{target_scale};
    const Real scale = source_scale * static_cast<Real>(step);
    scale_ = scale * static_cast<Real>(inverse);
    shift_ = (scale * static_cast<Real>(-target_offset * inverse)) +
             ((source_scale * static_cast<Real>(start)) + source_offset);
  }

  double operator()(int i) const {
    const auto m = static_cast<Real>(target_size_);
    Real unit = 0;
    if (target_size_ > 1) {
      const Real step = 2 / (m - 1);
      unit = i < target_size_ / 2
                 ? std::fma(step, static_cast<Real>(i), Real{-1})
                 : std::fma(-step, static_cast<Real>(target_size_ - 1 - i), Real{1});
      if (!align_corners_) unit = unit * (m - 1) / m;
    }
    const Real moved = (unit * scale_) + shift_;
    return align_corners_ ? (moved + 1) / 2 * (n_ - 1) : (((moved + 1) * n_) - 1) / 2;
  }

 private:
  /// The scale and offset that take voxel coordinates to [-1, 1].
  std::pair<Real, Real> normaliser(std::int64_t size) const {
    const auto n = static_cast<double>(size);
    if (align_corners_) return {static_cast<Real>(2 / std::max(n - 1, 1.0)), -1};
    return {static_cast<Real>(2 / n), static_cast<Real>((1 / n) - 1)};
  }

  Real n_;
  std::int64_t target_size_;
  bool align_corners_;
  Real scale_ = 1;
  Real shift_ = 0;
};

/// The permutation of the source's axes: the channels, then the one that each target axis is
/// parallel to.
std::optional<Dims> aligned_axes(const Affine& to_source, int rank) {
  // A rotation followed by its inverse leaves off-diagonal rounding errors smaller than this.
  constexpr double kRoundingNoise = 1e-14;
  Dims order{0};
  for (int column = 0; column < rank; ++column) {
    for (int row = 0; row < rank; ++row) {
      if (std::abs(to_source(row, column)) > kRoundingNoise) order.push_back(row + 1);
    }
    if (order.size() != column + 2 || std::ranges::count(order, order[column + 1]) > 1)
      return std::nullopt;
  }
  return order;
}

/// The voxel that torch picks. Its kernel for small 2D results rounds differently.
template <class Real>
double resized_voxel(int i, std::int64_t n, std::int64_t m, bool centred, bool small_2d) {
  const Real scale = static_cast<Real>(n) / static_cast<Real>(m);
  const Real middle = static_cast<Real>(i) + Real{0.5};
  double x = static_cast<Real>(i) * scale;
  if (centred) x = small_2d ? middle * scale : double{std::fma(scale, middle, Real{-0.5})} + 0.5;
  return std::floor(static_cast<float>(x));
}

}  // namespace

bool fits_tables(const Sampler& sampler) {
  return (sampler.is_nearest() || sampler.interpolation == Interpolation::kLinear) &&
         sampler.padding <= Padding::kReflection && sampler.fill == 0;
}

void sample_at(Plan& plan, const Dims& shape, const Sampler& sampler,
               const std::vector<std::vector<double>>& coordinates, Queue& queue) {
  plan.resample(queue, map_at(plan.shape().without(0), shape, sampler,
                              [&](int axis, int i) { return coordinates[axis][i]; }));
}

bool sample_aligned(Plan& plan, const Dims& shape, const Affine& to_source, const Sampler& sampler,
                    DType precision, Queue& queue) {
  const std::optional<Dims> order = aligned_axes(to_source, shape.size());
  if (!order || !fits_tables(sampler)) return false;
  plan.permute(queue, *order);
  const auto sample_in = [&]<class Real>(Real) {
    std::vector<NormalisedAxis<Real>> axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const auto row = static_cast<int>((*order)[axis + 1] - 1);
      axes.emplace_back(to_source(row, axis), to_source(row, 3), plan.shape()[axis + 1],
                        shape[axis], sampler.align_corners);
    }
    plan.resample(queue, map_at(plan.shape().without(0), shape, sampler,
                                [&](int axis, int i) { return axes[axis](i); }));
  };
  precision == DType::kFloat32 ? sample_in(float{}) : sample_in(double{});
  return true;
}

std::optional<SeparableMap> resizing_map(const Dims& source, const Dims& shape,
                                         const Sampler& sampler, DType precision) {
  if (sampler.interpolation == Interpolation::kArea) {
    SeparableMap map{.blends = true};
    for (int axis = 0; axis < shape.size(); ++axis)
      map.axes.push_back(area_taps(source[axis], shape[axis]));
    return map;
  }
  if (!fits_tables(sampler)) return std::nullopt;
  const bool small_2d = shape.size() == 2 && shape[0] + shape[1] <= 128;
  const auto nearest =
      precision == DType::kFloat64 && !small_2d ? resized_voxel<double> : resized_voxel<float>;
  const Affine map = resize_map(source, shape, sampler.align_corners);
  return map_at(source, shape, sampler, [&](int axis, int i) {
    if (!sampler.is_nearest()) return (map(axis, axis) * i) + map(axis, 3);
    return nearest(i, source[axis], shape[axis],
                   sampler.interpolation == Interpolation::kNearestExact, small_2d);
  });
}

bool sample_resized(Plan& plan, const Dims& shape, const Sampler& sampler, DType precision,
                    Queue& queue) {
  std::optional<SeparableMap> map =
      resizing_map(plan.shape().without(0), shape, sampler, precision);
  if (!map) return false;
  plan.resample(queue, *std::move(map));
  return true;
}

}  // namespace voxaug::detail
