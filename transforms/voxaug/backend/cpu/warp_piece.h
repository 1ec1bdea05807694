// A row of a warp is sampled in pieces, each in three loops, of which the first and last are
// vectorised: find the cell of each point, fetch its voxels, and blend them.

#pragma once

#include <array>
#include <cstring>

#include "voxaug/kernels/warp.h"

namespace voxaug::detail::warping {

inline constexpr int kPiece = 128;

template <class T>
using Piece = std::array<T, kPiece>;

/// Positions [begin, end) along an axis.
struct Stretch {
  int begin;
  int end;

  int size() const { return end - begin; }
};

/// Points with their whole and fractional parts apart, so that eight fit a vector.
struct alignas(64) Points {
  std::array<Piece<int>, 3> below;
  std::array<Piece<std::uint32_t>, 3> fraction;

  Point operator[](int k) const {
    const auto joined = [&](int axis) { return (below[axis][k] * kVoxel) + fraction[axis][k]; };
    return {joined(0), joined(1), joined(2)};
  }

  void set(int k, const Point& point) {
    for (int axis = 0; axis < 3; ++axis) {
      below[axis][k] = voxel_below(point[axis]);
      fraction[axis][k] = static_cast<std::uint32_t>(point[axis]);
    }
  }
};

/// The eight voxels around each point of a piece, in pairs along the first axis or the last. Where
/// the source has such a pair side by side, the pair is copied at once, and converted later in a
/// vectorised loop.
template <int kAxis, class T = float>
struct alignas(64) Corners {
  std::array<Piece<std::array<T, 2>>, 4> pairs;

  static constexpr int pair_of(int corner) { return kAxis == 0 ? corner % 4 : corner / 2; }
  static constexpr int side_of(int corner) { return kAxis == 0 ? corner / 4 : corner % 2; }
  static std::int64_t offset_of_pair(int pair, const std::array<std::int64_t, 3>& strides) {
    return ((pair / 2) * strides[kAxis == 0 ? 1 : 0]) + ((pair % 2) * strides[kAxis == 0 ? 2 : 1]);
  }

  float operator()(int k, int corner) const {
    return convert<float>(pairs[pair_of(corner)][k][side_of(corner)]);
  }
  void set(int k, const std::array<T, 8>& values) {
    for (int n = 0; n < 8; ++n) pairs[pair_of(n)][k][side_of(n)] = values[n];
  }

  /// For a cell whose voxels on `kAxis` are neighbours in memory.
  void copy(int k, const T* cell, const std::array<std::int64_t, 3>& strides) {
    for (int n = 0; n < 4; ++n)
      std::memcpy(&pairs[n][k], cell + offset_of_pair(n, strides), sizeof pairs[n][k]);
  }
};

/// Prefetches into the second-level cache. The address may lie outside any array.
VOXAUG_HD void prefetch_at(const void* base, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes),
                     0, 2);
}

/// Samples `count` points of a row, at most a piece, wherever they lie. `ramp` holds the offset of
/// each point from the first.
void sample_cells(const WarpJob& job, const Points& ramp, int channel, Position first, int count,
                  void* samples);

/// Like `sample_cells`, for an affine bicubic warp of a 2D image with at least four voxels on each
/// axis.
void sample_cubic(const WarpJob& job, const Points& ramp, int channel, Position first, int count,
                  float* samples);

}  // namespace voxaug::detail::warping
