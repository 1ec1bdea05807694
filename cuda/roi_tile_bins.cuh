// The bins of a tile, each with all that it takes to compute it from a copy of the tile.

#pragma once

#include "roi_regions.cuh"

namespace voxaug::detail {

/// The size of the copy in shared memory: a tile, and a margin at its far ends. Two such copies fit
/// a multiprocessor of an H100.
inline constexpr int kHeldRows = 40;
inline constexpr int kHeldColumns = 44;
inline constexpr int kWidestHeldBin = 16;
/// Pooling reads the whole of a bin, and so has the wider margin. Columns go in whole quads.
template <RoiKind kKind>
inline constexpr std::array kTileSides =
    kKind == RoiKind::kPool ? std::array{1, 30, 32} : std::array{1, 34, 36};

struct alignas(16) BinPlace {
  int box;
  std::uint16_t y;
  std::uint16_t x;
  /// The index of the bin's first cell in the tile's copy.
  int corner;
  /// Zero for a bin that is empty or reaches past the copy.
  std::uint16_t height;
  std::uint16_t width;
};

/// The cell for one of four taps along an axis. Two samples read at most the first two and the last
/// two of a bin's cells.
__device__ inline int sampled_cell(int tap, int cells) {
  return tap < 2 ? tap : max(tap, cells - 4 + tap);
}

template <RoiKind kKind>
struct TileBin : BinPlace {};

template <>
struct TileBin<RoiKind::kAlign> : BinPlace {
  /// The weight of each `sampled_cell`, along y and then along x.
  float weights[2][4];
};

/// The bins of a box that begin in a tile. An empty bin is assigned to the box's first cell, and a
/// refused box to the first image.
template <RoiKind kKind>
class TileBins {
 public:
  using Entry = TileBin<kKind>;
  static constexpr bool kNeedsCompleting = true;

  __device__ TileBins(const RoiJob& job, const RoiPlan<float>& plan, int box, const CellBlock& tile)
      : box_(box) {
    const CellBlock footprint = plan.footprints[box];
    const auto reach = [&](int axis) {
      return footprint.cells[axis].empty() ? Interval{0, 1} : footprint.cells[axis];
    };
    if (max(footprint.image, 0) != tile.image || (reach(1) & tile.cells[1]).empty() ||
        (reach(2) & tile.cells[2]).empty())
      return;
    const auto along = [&](int axis) {
      unsigned bits = 0;
#pragma unroll 7
      for (int bin = 0; bin < job.bins[axis]; ++bin) {
        const Interval cells = plan.taps(box, axis, bin).cells;
        if (tile.cells[axis].contains((cells.empty() ? reach(axis) : cells).first))
          bits |= 1U << bin;
      }
      return bits;
    };
    rows_ = along(1);
    rest_of_row_ = columns_ = along(2);
    count = __popc(rows_) * __popc(columns_);
  }

  __device__ void write_next(const RoiJob& /*job*/, BinPlace& bin) {
    const auto lowest = [](unsigned bits) { return static_cast<std::uint16_t>(__ffs(bits) - 1); };
    bin = {box_, lowest(rows_), lowest(rest_of_row_)};
    rest_of_row_ &= rest_of_row_ - 1;
    if (rest_of_row_ == 0) rows_ &= rows_ - 1, rest_of_row_ = columns_;
  }

  static __device__ Entry complete(BinPlace place, const RoiPlan<float>& plan,
                                   const CellBlock& tile) {
    Entry bin{place};
    const BinTaps<float> taps[] = {plan.taps(bin.box, 1, bin.y), plan.taps(bin.box, 2, bin.x)};
    const int top = taps[0].cells.first - tile.cells[1].first;
    const int left = taps[1].cells.first - tile.cells[2].first;
    const int sides[] = {taps[0].cells.end - taps[0].cells.first,
                         taps[1].cells.end - taps[1].cells.first};
    if (sides[0] <= 0 || sides[1] <= 0 || sides[0] > kHeldRows - top ||
        sides[1] > min(kHeldColumns - left, kWidestHeldBin))
      return bin;
    bin.corner = (top * kHeldColumns) + left;
    bin.height = sides[0];
    bin.width = sides[1];
    if constexpr (kKind == RoiKind::kAlign) {
#pragma unroll
      for (int n = 0; n < 8; ++n) {
        const int axis = n / 4;
        const int cell = sampled_cell(n % 4, sides[axis]);
        if (cell < sides[axis])
          bin.weights[axis][n % 4] = taps[axis].weights[taps[axis].cells.first + cell];
      }
    }
    return bin;
  }

  int count = 0;

 private:
  int box_;
  /// A bit for each bin along an axis.
  unsigned rows_ = 0;
  unsigned columns_ = 0;
  unsigned rest_of_row_ = 0;
};

}  // namespace voxaug::detail
