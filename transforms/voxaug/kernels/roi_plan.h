#pragma once

// Which cells each bin reads, and with what weights. Both are separable and the same for every
// channel, so they are worked out once for each axis of each box, and serve both the forward and
// the backward pass.

#include <algorithm>
#include <cmath>

#include "voxaug/kernels/roi.h"

namespace voxaug::detail {

/// The whole numbers in [first, end).
struct Interval {
  int first = 0;
  int end = 0;

  VOXAUG_HD bool empty() const { return first >= end; }
  VOXAUG_HD bool contains(int i) const { return i >= first && i < end; }
  VOXAUG_HD Interval operator&(Interval other) const {
    return {.first = std::max(first, other.first), .end = std::min(end, other.end)};
  }
  /// The least interval that holds both.
  VOXAUG_HD Interval operator|(Interval other) const {
    if (empty()) return other;
    if (other.empty()) return *this;
    return {.first = std::min(first, other.first), .end = std::max(end, other.end)};
  }
};

/// A block of cells of one image.
struct alignas(16) CellBlock {
  /// The `image` of a refused box: one with an invalid image index or invalid coordinates.
  static constexpr int kNoImage = -1;

  std::array<Interval, kRoiAxes> cells;
  int image = kNoImage;
  /// Explicit padding. The GPU reads 16 bytes at a time, and implicit padding would be
  /// uninitialised.
  int filling = 0;

  VOXAUG_HD bool overlaps(const CellBlock& other) const {
    bool all = image == other.image;
    for (int axis = 0; axis < kRoiAxes; ++axis) all &= !(cells[axis] & other.cells[axis]).empty();
    return all;
  }
};

/// The cells that one bin reads along one axis, and their weights.
template <class Real>
struct alignas(16) BinTaps {
  Interval cells;
  /// Indexed by cell. A cell of weight zero must not be read: it may hold NaN. Null in pooling.
  const Real* weights = nullptr;
};

/// The evenly spaced samples along one axis of a bin. The order of the arithmetic is
/// torchvision's, so that samples on the map's very edge fall on the same side of it.
template <class Coordinate>
struct BinSamples {
  Coordinate start;
  Coordinate length;
  std::int64_t count;

  VOXAUG_HD Coordinate operator[](std::int64_t i) const {
    return start + ((static_cast<Coordinate>(i) + Coordinate{0.5}) * length /
                    static_cast<Coordinate>(count));
  }

  /// The first sample at position -1 or later; earlier ones add nothing. A binary search keeps huge
  /// boxes cheap.
  VOXAUG_HD std::int64_t first_on_map() const {
    std::int64_t first = 0;
    for (std::int64_t end = start < -1 ? count : 0; first < end;) {
      const std::int64_t middle = (first + end) / 2;
      if ((*this)[middle] < -1) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return first;
  }

  /// Writes each cell's weight in the mean of the interpolated samples, and returns those cells.
  template <class Real>
  VOXAUG_HD Interval weigh(int cells, Real* weights) const {
    Interval written{.first = -1, .end = -1};
    Coordinate current = 0;
    Coordinate next = 0;
    const auto advance = [&] {
      weights[written.end++] = static_cast<Real>(current / static_cast<Coordinate>(count));
      current = next;
      next = 0;
    };
    for (std::int64_t i = first_on_map(); i < count; ++i) {
      const Coordinate position = std::max((*this)[i], Coordinate{0});
      if (position > static_cast<Coordinate>(cells)) break;
      const int cell = std::min(static_cast<int>(position), cells - 1);
      const Coordinate fraction = cell == cells - 1 ? 0 : position - static_cast<Coordinate>(cell);
      if (written.first < 0) written = {.first = cell, .end = cell};
      while (written.end < cell) advance();
      current += 1 - fraction;
      next += fraction;
    }
    if (written.first < 0) return {};
    advance();
    if (current != 0) advance();
    return written;
  }
};

/// The tables of one job. Whoever runs it provides their memory.
template <class Real>
struct RoiPlan {
  /// Neighbouring bins share two cells at most, or three after rounding. Shifting each bin's
  /// weights by this much more than the last bin's fits all bins of an axis in one row, without a
  /// prefix sum.
  static constexpr int kSharedCells = 3;

  /// For each box, the block of all the cells that it reads.
  CellBlock* footprints = nullptr;
  BinTaps<Real>* all_taps = nullptr;
  Real* all_weights = nullptr;
  /// Where each axis starts among a box's entries. The last is their number.
  std::array<int, kRoiAxes + 1> first_taps{};
  std::array<std::int64_t, kRoiAxes + 1> first_weight{};

  explicit RoiPlan(const RoiJob& job) {
    for (int axis = 0; axis < kRoiAxes; ++axis) {
      const std::int64_t row = job.cells[axis] + (std::int64_t{kSharedCells} * job.bins[axis]);
      first_taps[axis + 1] = first_taps[axis] + job.bins[axis];
      first_weight[axis + 1] = first_weight[axis] + (job.kind == RoiKind::kAlign ? row : 0);
    }
  }

  std::int64_t bytes_per_box() const {
    return static_cast<std::int64_t>(sizeof(CellBlock) + (first_taps.back() * sizeof(*all_taps)) +
                                     (first_weight.back() * sizeof(Real)));
  }

  /// Lays the tables out in `boxes * bytes_per_box()` bytes.
  void place(void* memory, std::int64_t boxes) {
    footprints = static_cast<CellBlock*>(memory);
    all_taps = reinterpret_cast<BinTaps<Real>*>(footprints + boxes);
    all_weights = reinterpret_cast<Real*>(all_taps + (boxes * first_taps.back()));
  }

  VOXAUG_HD BinTaps<Real>& taps(std::int64_t box, int axis, int bin) const {
    return all_taps[(box * first_taps[kRoiAxes]) + first_taps[axis] + bin];
  }

  VOXAUG_HD void plan_bin(const RoiJob& job, const RoiBox& given, int box, int axis,
                          int bin) const {
    Real* weights = all_weights + (box * first_weight[kRoiAxes]) + first_weight[axis];
    BinTaps<Real>& result = taps(box, axis, bin);
    if (!given.has_image(job) || !given.is_finite(job)) {
      result = {};
    } else if (axis < kRoiAxes - job.rank) {
      if (job.kind == RoiKind::kAlign) *weights = 1;
      result = {.cells = {.first = 0, .end = 1}, .weights = weights};
    } else if (std::max(std::abs(given.low[axis]), std::abs(given.high[axis])) * job.scale <
               kFarthestInFloat) {
      result = measure<Real>(job, given, axis, bin, weights);
    } else {
      result = measure<double>(job, given, axis, bin, weights);
    }
  }

  /// Computes a box's footprint. Call it after `plan_bin` has run for all the bins of the box.
  VOXAUG_HD void plan_footprint(const RoiJob& job, const RoiBox& given, int box) const {
    CellBlock footprint;
    if (given.has_image(job) && given.is_finite(job))
      footprint.image = static_cast<int>(given.image);
    for (int axis = 0; axis < kRoiAxes; ++axis) {
      for (int bin = 0; bin < job.bins[axis]; ++bin)
        footprint.cells[axis] = footprint.cells[axis] | taps(box, axis, bin).cells;
    }
    footprints[box] = footprint;
  }

 private:
  /// Up to here, a float places samples to well within a cell.
  static constexpr double kFarthestInFloat = 0x1p20;

  template <class Coordinate>
  static VOXAUG_HD BinTaps<Real> measure(const RoiJob& job, const RoiBox& given, int axis, int bin,
                                         Real* weights) {
    const auto scale = static_cast<Coordinate>(job.scale);
    const Coordinate low = static_cast<Coordinate>(given.low[axis]) * scale;
    const Coordinate high = static_cast<Coordinate>(given.high[axis]) * scale;
    return job.kind == RoiKind::kPool ? pooled_bin(job, low, high, axis, bin)
                                      : sampled_bin(job, low, high, axis, bin, weights);
  }

  template <class Coordinate>
  static VOXAUG_HD BinTaps<Real> pooled_bin(const RoiJob& job, Coordinate low, Coordinate high,
                                            int axis, int bin) {
    const Coordinate start = job.aligned ? std::floor(low) : std::round(low);
    const Coordinate end = job.aligned ? std::ceil(high) : std::round(high) + 1;
    const Coordinate size = std::max(end - start, Coordinate{1});
    const Coordinate length = size / static_cast<Coordinate>(job.bins[axis]);
    const Coordinate bin_start = std::floor(static_cast<Coordinate>(bin) * length);
    const Coordinate bin_end = std::ceil(static_cast<Coordinate>(bin + 1) * length);
    const auto on_map = [&](double offset) {
      return static_cast<int>(std::min(std::max(start + offset, 0.0), 1.0 * job.cells[axis]));
    };
    // Rounding can carry the last bin one cell past the box. torchvision reads that cell.
    return {.cells = {.first = on_map(bin_start),
                      .end = on_map(job.aligned ? std::min(bin_end, size) : bin_end)}};
  }

  template <class Coordinate>
  static VOXAUG_HD BinTaps<Real> sampled_bin(const RoiJob& job, Coordinate low, Coordinate high,
                                             int axis, int bin, Real* weights) {
    const Coordinate shift = job.aligned ? Coordinate{0.5} : Coordinate{0};
    Coordinate start = low - shift;
    Coordinate size = (high - shift) - start;
    if (!job.aligned) size = std::max(size, Coordinate{1});
    if (size < 0) {  // A box that is inside out has the same bins in reverse.
      if (job.sampling_ratio <= 0) return {};
      start += size;
      size = -size;
      bin = job.bins[axis] - 1 - bin;
    }
    const Coordinate length = size / static_cast<Coordinate>(job.bins[axis]);
    const BinSamples<Coordinate> samples{
        .start = start + (static_cast<Coordinate>(bin) * length),
        .length = length,
        .count = job.sampling_ratio > 0 ? job.sampling_ratio
                                        : static_cast<std::int64_t>(std::ceil(length))};
    weights += std::int64_t{kSharedCells} * bin;
    return {.cells = samples.weigh(job.cells[axis], weights), .weights = weights};
  }
};

}  // namespace voxaug::detail
