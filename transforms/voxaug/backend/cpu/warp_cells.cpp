#include "voxaug/backend/cpu/warp_piece.h"

namespace voxaug::detail::warping {
namespace {

/// Where the points of a piece of a row lie in the source.
struct Cells {
  // NOLINTNEXTLINE(*-enum-size): as wide as the other numbers in its loop.
  enum class Place : int { kInside, kAtEdge, kBeyond, kClamped };

  Points points;
  /// For a point inside the source, the offset of the first voxel that it reads.
  Piece<int> offsets;
  Piece<Place> places;
  /// For a clamped point, the stride to the next voxel on each axis: 0 if both are the same voxel.
  std::array<Piece<int>, 3> strides;
  int count = 0;
};

using enum Cells::Place;

/// With `Boundary::kEdge`, a point outside reads the outer voxels, so clamping keeps it on a fast
/// path.
template <int kReach, class FirstVoxel>
VOXAUG_HD void clamp_to_edges(const WarpJob& job, Cells& cells, FirstVoxel first_voxel) {
  std::array<int, 3> strides{};
  const std::array<int, 3> sizes = job.sizes;
  for (int axis = 0; axis < 3; ++axis) strides[axis] = static_cast<int>(job.strides[axis + 1]);
  for (int k = 0, count = cells.count; k < count; ++k) {
    int offset = 0;
    int inside = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int voxel = first_voxel(cells.points.below[axis][k], cells.points.fraction[axis][k]);
      const int last = sizes[axis] - 1;
      const int not_below = voxel > 0 ? voxel : 0;
      offset += (not_below < last ? not_below : last) * strides[axis];
      if constexpr (kReach > 0) {
        const int has_next = static_cast<unsigned>(voxel) < static_cast<unsigned>(last) ? 1 : 0;
        cells.strides[axis][k] = has_next * strides[axis];
        inside = has_next != 0 ? inside : 0;
      }
    }
    cells.offsets[k] = offset;
    cells.places[k] = inside != 0 ? kInside : kClamped;
  }
}

/// A point reads `kReach` voxels beyond the one that `first_voxel` gives, on each axis.
template <unsigned kReach, class FirstVoxel>
VOXAUG_HD void classify(const WarpJob& job, Cells& cells, FirstVoxel first_voxel) {
  if (job.reader.boundary == Boundary::kEdge)
    return clamp_to_edges<kReach>(job, cells, first_voxel);
  // Unsigned, because the offset of a point outside may wrap around.
  std::array<unsigned, 3> strides{};
  std::array<unsigned, 3> sizes{};
  for (int axis = 0; axis < 3; ++axis) {
    strides[axis] = static_cast<unsigned>(job.strides[axis + 1]);
    sizes[axis] = job.sizes[axis];
  }
  const Cells::Place far_place = job.reader.boundary == Boundary::kConstant ? kBeyond : kAtEdge;
  for (int k = 0, count = cells.count; k < count; ++k) {
    unsigned offset = 0;
    int inside = 1;
    int near = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const unsigned voxel =
          first_voxel(cells.points.below[axis][k], cells.points.fraction[axis][k]);
      offset += voxel * strides[axis];
      inside = voxel < sizes[axis] - kReach ? inside : 0;
      near = voxel + kReach < sizes[axis] + kReach ? near : 0;
    }
    cells.offsets[k] = static_cast<int>(offset);
    cells.places[k] = inside != 0 ? kInside : near != 0 ? kAtEdge : far_place;
  }
}

VOXAUG_WIDELY_VECTORISED void locate(const WarpJob& job, const Points& __restrict ramp,
                                     Position first, Cells& __restrict cells) {
  Points& points = cells.points;
  const Point start = job.straight_point(first);
  for (int axis = 0; axis < 3; ++axis) {
    const int below = voxel_below(start[axis]);
    const auto fraction = static_cast<std::uint32_t>(start[axis]);
    for (int k = 0, count = cells.count; k < count; ++k) {
      const std::uint32_t sum = fraction + ramp.fraction[axis][k];
      points.fraction[axis][k] = sum;
      points.below[axis][k] = below + ramp.below[axis][k] + (sum < fraction ? 1 : 0);
    }
  }
  for (int k = 0; k < cells.count && !job.is_straight(); ++k, ++first[2]) {
    Point point = points[k];
    job.bend(point, first);
    points.set(k, point);
  }
  if (job.reader.blend == Blend::kNearest) {
    classify<0>(job, cells, [to_even = job.reader.ties_to_even](int below, std::uint32_t fraction) {
      return nearest_voxel(below, fraction, to_even);
    });
  } else {
    classify<1>(job, cells, [](int below, std::uint32_t) { return below; });
  }
}

/// Prefetches for a displaced row, whose reads the hardware prefetcher cannot predict.
VOXAUG_HD void prefetch(const WarpJob& job, int channel, const Cells& cells) {
  constexpr int kEvery = 4;
  std::int64_t two_planes_on = channel * job.strides[0];
  for (int axis = 0; axis < 3; ++axis)
    two_planes_on += voxel_below((2 * job.steps[0][axis]) + (kVoxel / 2)) * job.strides[axis + 1];
  for (int k = 0; k < cells.count; k += kEvery) {
    if (cells.places[k] != kBeyond)
      prefetch_at(job.source, (two_planes_on + cells.offsets[k]) * size_of(job.dtype));
  }
}

template <int kAxis>
VOXAUG_WIDELY_VECTORISED void blend(const Cells& cells, const Corners<kAxis>& corners,
                                    float* __restrict samples) {
  for (int k = 0, count = cells.count; k < count; ++k) {
    samples[k] = trilinear(
        [&](int n) { return corners(k, n); }, fraction_of(cells.points.fraction[0][k]),
        fraction_of(cells.points.fraction[1][k]), fraction_of(cells.points.fraction[2][k]));
  }
}

// These take the lattice by value, so that the compiler keeps its strides in registers.

template <int kAxis = 2, bool kHasPairs = false, class T>
void sample_linear(Lattice<T> lattice, const Cells& cells, float fill, float* samples) {
  if constexpr (!kHasPairs && std::is_same_v<T, float>) {
    if (lattice.strides[2] == 1) return sample_linear<2, true>(lattice, cells, fill, samples);
    if (lattice.strides[0] == 1) return sample_linear<0, true>(lattice, cells, fill, samples);
  }
  Corners<kAxis> corners;  // NOLINT(*-member-init): written before it is read.
  const auto fetch = [&](int k, const std::array<std::int64_t, 3>& strides, bool has_pairs) {
    if constexpr (kHasPairs) {
      if (has_pairs) return corners.copy(k, lattice.voxels + cells.offsets[k], strides);
    }
    const Lattice<T> cell{.voxels = lattice.voxels, .strides = strides};
    corners.set(k, cell.template inner_corners<float>(cells.offsets[k]));
  };
  for (int k = 0, count = cells.count; k < count; ++k) {
    if (cells.places[k] == kInside) [[likely]] {
      fetch(k, lattice.strides, true);
    } else if (cells.places[k] == kClamped) {
      fetch(k, {cells.strides[0][k], cells.strides[1][k], cells.strides[2][k]},
            cells.strides[kAxis][k] != 0);
    } else if (cells.places[k] == kBeyond) {
      corners.set(k, {fill, fill, fill, fill, fill, fill, fill, fill});
    } else {
      corners.set(k, lattice.corners(cells.points[k], fill));
    }
  }
  blend(cells, corners, samples);
}

template <class Bits>
void sample_nearest(Lattice<Bits> lattice, const Cells& cells, Bits fill, bool ties_to_even,
                    Bits* samples) {
  for (int k = 0, count = cells.count; k < count; ++k) {
    if (cells.places[k] == kInside) [[likely]] {
      samples[k] = lattice.voxels[cells.offsets[k]];
    } else {
      samples[k] =
          cells.places[k] == kBeyond ? fill : lattice.nearest(cells.points[k], fill, ties_to_even);
    }
  }
}

template <class Bits>
void sample_votes(Lattice<Bits> lattice, const Cells& cells, Bits fill, Bits* samples) {
  for (int k = 0, count = cells.count; k < count; ++k) {
    if (cells.places[k] == kInside) [[likely]] {
      const auto corners = lattice.template inner_corners<Bits>(cells.offsets[k]);
      samples[k] = corners[0];
      if (are_alike(corners)) [[likely]]
        continue;
    }
    samples[k] = cells.places[k] == kBeyond ? fill : lattice.vote(cells.points[k], fill);
  }
}

}  // namespace

void sample_cells(const WarpJob& job, const Points& ramp, int channel, Position first, int count,
                  void* samples) {
  Cells cells;  // NOLINT(*-member-init): written before it is read.
  cells.count = count;
  locate(job, ramp, first, cells);
  if (!job.is_straight()) prefetch(job, channel, cells);
  if (job.reader.blend == Blend::kLinear) {
    visit_dtype(job.dtype, [&]<class T>(T) {
      sample_linear(job.lattice<T>(channel), cells, static_cast<float>(job.reader.fill),
                    static_cast<float*>(samples));
    });
    return;
  }
  visit_bits(job.dtype, [&]<class Bits>(Bits) {
    const auto fill = static_cast<Bits>(job.fill_bits);
    auto* to = static_cast<Bits*>(samples);
    job.reader.blend == Blend::kNearest
        ? sample_nearest(job.lattice<Bits>(channel), cells, fill, job.reader.ties_to_even, to)
        : sample_votes(job.lattice<Bits>(channel), cells, fill, to);
  });
}

}  // namespace voxaug::detail::warping
