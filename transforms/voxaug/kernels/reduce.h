#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "voxaug/core/dtype.h"
#include "voxaug/kernels/elementary.h"
#include "voxaug/kernels/operand.h"
#include "voxaug/kernels/operation.h"

namespace voxaug::detail {

/// Sums of the differences from a pivot near the values, so a small variance is not lost to
/// rounding beside a large mean. `Number` is a double, or a reference to one.
template <class Number = double>
struct Moments {
  Number count;
  Number sum;
  Number squares;
  Number lowest;
  Number highest;

  VOXAUG_HD void merge(const Moments<>& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    lowest = other.lowest < lowest ? other.lowest : lowest;
    highest = other.highest > highest ? other.highest : highest;
  }
};

VOXAUG_HD Moments<> no_moments() {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {.count = 0, .sum = 0, .squares = 0, .lowest = kInfinity, .highest = -kInfinity};
}

/// Summarises `count` contiguous float32 or float64 values.
///
/// Both backends add in one order. The values are cut into chunks. Within one, lane i takes every
/// `kLanes`-th value from the i-th on, and the lanes merge as a tree, far half into near half. The
/// chunks then merge in the same way.
struct ReduceJob {
  VOXAUG_OPERATION(ReduceJob);
  static constexpr int kLanes = 256;
  static constexpr int kChunk = 64 * kLanes;

  const void* source = nullptr;
  DType dtype = DType::kFloat32;
  bool skips_zeros = false;
  std::int64_t count = 0;
  Summary* summary = nullptr;

  VOXAUG_HD std::int64_t chunks() const { return (count + kChunk - 1) / kChunk; }

  template <class Visitor>
  VOXAUG_HD void visit(const Visitor& visitor) const {
    dtype == DType::kFloat32 ? visitor(static_cast<const float*>(source))
                             : visitor(static_cast<const double*>(source));
  }

  VOXAUG_HD double pivot() const {
    double first = 0;
    visit([&](const auto* values) { first = values[0]; });
    return std::isfinite(first) ? first : 0;
  }

  VOXAUG_HD static Moments<> moments_of(double value, double pivot, bool skips_zeros) {
    const Moments<> none = no_moments();
    const double distance = value - pivot;
    if (!skips_zeros) return {1, distance, distance * distance, value, value};
    const auto unless_zero = [&](double figure, double instead) {
      return select(value != 0, figure, instead);
    };
    return {.count = unless_zero(1, 0),
            .sum = unless_zero(distance, 0),
            .squares = unless_zero(distance * distance, 0),
            .lowest = unless_zero(value, none.lowest),
            .highest = unless_zero(value, none.highest)};
  }

  /// Writes the summary. Constant values give exactly that value as their mean, and no deviation.
  /// An empty set counts as a single zero, and any NaN makes every statistic NaN.
  VOXAUG_HD void finish(const Moments<>& all) const {
    if (std::isnan(all.squares)) {
      for (double& figure : summary->values) figure = all.squares;
      return;
    }
    if (all.count == 0 || all.lowest == all.highest) {
      const double value = all.count == 0 ? 0 : all.lowest;
      *summary = {{value, value, 0, value, 0, 0}};
      return;
    }
    const double mean = all.sum / all.count;
    const double spread = std::abs(all.squares - (all.sum * mean));
    *summary = {{all.lowest, all.highest, all.highest - all.lowest, pivot() + mean,
                 std::sqrt(spread / all.count), std::sqrt(spread / (all.count - 1))}};
  }
};

}  // namespace voxaug::detail
