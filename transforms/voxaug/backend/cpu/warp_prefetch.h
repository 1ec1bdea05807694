#pragma once

#include "voxaug/backend/cpu/warp_piece.h"

namespace voxaug::detail::warping {

/// Prefetches the source of a warp, as the hardware prefetcher cannot predict the reads of a
/// rotated plane. Each cache line is requested about once, shortly before the first plane that
/// reads it.
class PlanePrefetcher {
 public:
  explicit PlanePrefetcher(const WarpJob& job);

  /// Issues the share of the prefetches that belongs to row `j` of plane `i`.
  void operator()(int channel, int i, int j);

 private:
  using Vector = std::array<double, 3>;

  /// The range of one source axis that a plane covers: its projection, or "shadow", on that axis.
  Stretch shadow(int axis, int i) const;

  const WarpJob& job_;
  std::array<Vector, 3> steps_{};
  bool is_useful_ = false;

  /// The source's axes. Successive planes move mostly along `sweep_`. `inner_` is traversed in
  /// steps of `skip_` voxels.
  int sweep_ = 0;
  int outer_ = 1;
  int inner_ = 2;
  int skip_ = 1;

  /// For plane i, the position to prefetch on `sweep_` is
  /// `ahead_ + per_plane_ * i + dot(slope_, voxel)`. `ahead_` includes the prefetch distance.
  double ahead_ = 0;
  double per_plane_ = 0;
  Vector slope_{};

  /// The plane for which the two shadows below were computed.
  int plane_ = -1;
  Stretch outer_shadow_{};
  Stretch inner_shadow_{};
};

}  // namespace voxaug::detail::warping
