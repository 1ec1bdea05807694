#pragma once

#include "voxaug/backend/cpu/warp_piece.h"

namespace voxaug::detail::warping {

/// Samples the part of an affine warp's row that lies inside the source. A straight row enters the
/// source once and leaves it once, so the points in between need no bounds check.
class InnerSampler {
 public:
  /// It may write this many samples more than it was asked for.
  static constexpr int kOverrun = 16;

  /// `ramp` holds the offset of each point of a piece from the first.
  InnerSampler(const WarpJob& job, const Points& ramp);

  /// The points of the row from `start` that read nothing outside the source.
  Stretch inner(const Point& start) const { return within(start, inner_, kDoubt); }
  /// The points of that row that may read any voxel of the source.
  Stretch near(const Point& start) const { return within(start, near_, -kDoubt); }

  /// Samples `count` inner points, at most a piece. Returns false, and leaves them to the caller,
  /// if one is a nearest-neighbour tie.
  bool sample(int channel, const Point& start, int count, void* samples);

 private:
  /// A safety margin, far larger than the rounding error of a position.
  static constexpr double kDoubt = 1e-3;

  struct Box {
    Point low;
    Point high;
  };

  Stretch within(const Point& start, const Box& box, double margin) const;
  template <int kAxis, bool kHasPairs, class T>
  void sample_linear(Lattice<T> lattice, const Point& start, int count, float* samples);

  const WarpJob& job_;
  const Points& ramp_;
  /// Added to a point, it gives one whose whole part is the first voxel that is read.
  std::int64_t shift_;
  Box inner_{};
  Box near_{};
  std::array<double, 3> inverse_step_{};
  alignas(64) Piece<unsigned> ramp_offsets_{};
  alignas(64) Piece<int> offsets_{};
};

}  // namespace voxaug::detail::warping
