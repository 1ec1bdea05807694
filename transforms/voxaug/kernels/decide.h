// Decides the class of each voxel of a resampling, without writing the resampled scores.
//
// The result equals that of resampling every channel and then deciding, bit for bit. Each voxel
// uses the first of three methods that is certain to give that result:
//   1. One class leads at all eight corners of the voxel's cell, and so it leads between them.
//   2. One class leads in a quick float32 interpolation.
//   3. The resampling's own arithmetic decides between the classes that are nearly tied.
// A class "leads" if it is ahead by more than rounding errors could change.

#pragma once

#include <algorithm>

#include "voxaug/kernels/decision.h"
#include "voxaug/kernels/lanes.h"
#include "voxaug/kernels/resample.h"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {

/// The scores before resampling, with the winner of each voxel and of each cell. Two passes,
/// `judge_voxels` and `judge_cell`, find those.
struct ScoreGrid {
  struct Voxel {
    int winner;
    float lead;
    /// The largest absolute score. Infinite if any score is not finite.
    float magnitude;
  };

  /// The 2 x 2 x 2 voxels from one voxel on. `winner` leads in all of them, or is `kContested`.
  struct alignas(8) Cell {
    int winner;
    /// Within this cell, a lead must exceed this to be safe from rounding errors.
    float margin;
  };

  /// Consecutive classes of a voxel, which one instruction loads.
  struct alignas(16) Group : std::array<float, 4> {};

  /// Contiguous (class, x, y, z).
  const float* scores = nullptr;
  int classes = 1;
  Position shape{1, 1, 1};
  /// 1 on the axes along which a sample reads two voxels, and else 0.
  Position reach{};
  Decision decision;
  /// The type that resampled scores are rounded to.
  DType rounding = DType::kFloat32;
  /// Scratch, with an entry for each voxel.
  Voxel* voxels = nullptr;
  Cell* cells = nullptr;
  /// Scratch: the scores again, as (group, x, y, z). Scores too low to win pad the last group.
  Group* groups = nullptr;

  VOXAUG_HD int size() const { return shape[0] * shape[1] * shape[2]; }
  VOXAUG_HD const float* channel(int number) const {
    return scores + (std::int64_t{number} * size());
  }
  VOXAUG_HD Group* group_from(int first_class) const {
    return groups + (std::int64_t{first_class / 4} * size());
  }

  /// The first pass, for up to `kMost` neighbouring voxels.
  template <int kMost>
  VOXAUG_HD void judge_voxels(int first, int count) const {
    std::array<Contest, kMost> contests;
    std::array<float, kMost> magnitudes{};
    for (int i = 0; i < count; ++i) contests[i] = Contest(decision);
    for (int group = 0; group < classes; group += 4) {
      for (int number = group; number < std::min(group + 4, classes); ++number) {
        for (int i = 0; i < count; ++i) {
          const float score = channel(number)[first + i];
          contests[i].offer(number, score);
          magnitudes[i] = std::max(magnitudes[i], std::isnan(score) ? INFINITY : std::fabs(score));
        }
      }
      const auto at = [&](int k, int i) {
        return group + k < classes ? channel(group + k)[i] : -0x1p127F;
      };
      for (int i = first; i < first + count; ++i)
        group_from(group)[i] = {at(0, i), at(1, i), at(2, i), at(3, i)};
    }
    for (int i = 0; i < count; ++i)
      voxels[first + i] = {contests[i].winner(), contests[i].lead(), magnitudes[i]};
  }

  /// The second pass.
  VOXAUG_HD void judge_cell(const Position& low) const {
    const std::array<int, 8> offsets = corners(low);
    Voxel all = voxels[offsets[0]];
    VOXAUG_UNROLL
    for (int n = 1; n < 8; ++n) {
      const Voxel corner = voxels[offsets[n]];
      all.lead = corner.winner == all.winner ? std::min(all.lead, corner.lead) : 0;
      all.magnitude = std::max(all.magnitude, corner.magnitude);
    }
    const float margin = margin_at(all.magnitude);
    const bool is_settled = all.lead > margin || all.magnitude == 0;
    cells[offsets[0]] = {is_settled ? all.winner : kContested, margin};
  }

  VOXAUG_HD int offset_of(const Position& voxel) const {
    return (((voxel[0] * shape[1]) + voxel[1]) * shape[2]) + voxel[2];
  }

  /// The offsets of a cell's voxels, in C order.
  VOXAUG_HD std::array<int, 8> corners(const Position& low) const {
    const auto step = [&](int axis) { return low[axis] + 1 < shape[axis] ? reach[axis] : 0; };
    std::array<int, 8> offsets{};
    VOXAUG_UNROLL
    for (int n = 0; n < 8; ++n) {
      offsets[n] = offset_of(
          {low[0] + (n / 4 * step(0)), low[1] + (n / 2 % 2 * step(1)), low[2] + (n % 2 * step(2))});
    }
    return offsets;
  }

  VOXAUG_HD float rounded(float score) const {
    if (rounding == DType::kFloat16) return static_cast<float>(Float16::from(score));
    return rounding == DType::kBFloat16 ? static_cast<float>(BFloat16::from(score)) : score;
  }

 private:
  /// Twice the largest error that rounding can cause in the difference of two interpolated scores.
  VOXAUG_HD float margin_at(float magnitude) const {
    if (rounding == DType::kFloat16)
      return magnitude < 0x1p15F ? (magnitude * 0x1p-9F) + 0x1p-23F : INFINITY;
    const float share = rounding == DType::kBFloat16 ? 0x1p-6F : 0x1p-17F;
    return magnitude < 0x1p126F ? (magnitude * share) + 0x1p-120F : INFINITY;
  }
};

/// Where a sample lies on a `ScoreGrid`.
struct Place {
  Position low{};
  std::array<float, 3> fraction{};
  /// Whether it reads nothing but the cell at `low`.
  bool is_in_cell = true;
};

VOXAUG_HD Place place_of(const ResampleJob& job, const Position& position) {
  Place place;
  VOXAUG_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Taps taps = job.taps(axis, position);
    place.low[axis] = taps.index[0];
    place.is_in_cell &= taps.index[0] != kOutside;
    if (taps.count == 1) continue;
    place.fraction[axis] = static_cast<float>(taps.weight[1]);
    place.is_in_cell &= taps.index[1] == taps.index[0] + 1 || place.fraction[axis] == 0;
  }
  return place;
}

VOXAUG_HD Place place_of(const WarpJob& job, const Position& position) {
  const Point point = job.straight_point(position);
  Place place;
  VOXAUG_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t last = (job.sizes[axis] - 1) * kVoxel;
    const std::int64_t inside = std::clamp<std::int64_t>(point[axis], 0, last);
    place.low[axis] = voxel_below(inside);
    place.fraction[axis] = fraction_of(inside);
    place.is_in_cell &=
        job.reader.boundary == Boundary::kEdge || (point[axis] >= 0 && point[axis] < last);
  }
  return place;
}

VOXAUG_HD bool blends(const ResampleJob& job) { return job.blends; }
VOXAUG_HD bool blends(const WarpJob& job) { return job.reader.blend == Blend::kLinear; }

VOXAUG_HD float resampled(const ResampleJob& job, int channel, const Position& p) {
  const std::array taps{job.taps(0, p), job.taps(1, p), job.taps(2, p)};
  return job.blends ? job.blend<float>(channel, taps[0], taps[1], taps[2])
                    : job.pick<float>(channel, taps[0], taps[1], taps[2]);
}

VOXAUG_HD float resampled(const WarpJob& job, int channel, const Position& p) {
  const auto scores = job.lattice<float>(channel);
  return blends(job) ? scores.linear(job.straight_point(p), 0)
                     : scores.nearest(job.straight_point(p), 0, job.reader.ties_to_even);
}

/// A resampling fused with the choice of class. `resampling` is nearest or linear, and gives zeros
/// outside its source and in its padding. Its output gets one float32 channel of classes, and its
/// program is not run.
template <class Resampling>
struct Deciding {
  Resampling resampling;
  ScoreGrid grid;

  /// Writes one voxel of the output.
  VOXAUG_HD void decide(int x, int y, int z) const {
    const Output& output = resampling.output;
    const Position position{output.source_index(1, x), output.source_index(2, y),
                            output.source_index(3, z)};
    const bool is_pad =
        position[0] == kOutside || position[1] == kOutside || position[2] == kOutside;
    static_cast<float*>(output.data)[output.offset_of({0, x, y, z})] =
        static_cast<float>(is_pad ? 0 : class_at(position));
  }

 private:
  VOXAUG_HD int class_at(const Position& position) const {
    Shortlist rivals;
    if (const Place place = place_of(resampling, position); place.is_in_cell) {
      const ScoreGrid::Cell cell = grid.cells[grid.offset_of(place.low)];
      if (cell.winner != kContested) return cell.winner;
      if (blends(resampling)) rivals = blend_quickly(place, cell.margin);
      if (rivals.winner() != kContested) return rivals.winner();
    }
    Contest exact(grid.decision);
    for (int channel = 0; channel < grid.classes; ++channel) {
      if (rivals.has(channel))
        exact.offer(channel, grid.rounded(resampled(resampling, channel, position)));
    }
    return exact.winner();
  }

  VOXAUG_HD Shortlist blend_quickly(const Place& place, float margin) const {
    const std::array<int, 8> offsets = grid.corners(place.low);
    const auto side = [&](int axis, int far) {
      return far != 0 ? place.fraction[axis] : 1 - place.fraction[axis];
    };
    std::array<float, 8> weights{};
    VOXAUG_UNROLL
    for (int n = 0; n < 8; ++n) weights[n] = side(0, n / 4) * side(1, n / 2 % 2) * side(2, n % 2);
    Shortlist rivals(grid.decision, margin);
    for (int first = 0; first < grid.classes; first += 4) {
      ScoreGrid::Group sums{};
      VOXAUG_UNROLL
      for (int n = 0; n < 8; ++n) {
        const ScoreGrid::Group corner = grid.group_from(first)[offsets[n]];
        VOXAUG_LANE_LOOP
        for (int k = 0; k < 4; ++k) sums[k] = multiply_add(weights[n], corner[k], sums[k]);
      }
      VOXAUG_UNROLL
      for (int k = 0; k < 4; ++k) {
        rivals.offer(first + k, sums[k]);
      }
    }
    return rivals;
  }
};

struct DecideResampledJob : Deciding<ResampleJob> {
  VOXAUG_OPERATION(DecideResampledJob);
};

struct DecideWarpedJob : Deciding<WarpJob> {
  VOXAUG_OPERATION(DecideWarpedJob);
};

/// Allocates the scratch arrays of `grid`. They live as long as the returned tensors.
template <class Backend>
auto add_scratch(ScoreGrid& grid, Backend& backend) {
  const auto bytes = [&](std::int64_t size) {
    return backend.empty({grid.size(), size}, DType::kUInt8);
  };
  std::array scratch{bytes(sizeof(ScoreGrid::Voxel)), bytes(sizeof(ScoreGrid::Cell)),
                     bytes(sizeof(ScoreGrid::Group) * ((grid.classes + 3) / 4))};
  grid.voxels = static_cast<ScoreGrid::Voxel*>(scratch[0].data());
  grid.cells = static_cast<ScoreGrid::Cell*>(scratch[1].data());
  grid.groups = static_cast<ScoreGrid::Group*>(scratch[2].data());
  return scratch;
}

}  // namespace voxaug::detail
