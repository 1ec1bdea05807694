#include "voxaug/backend/cpu/warp_prefetch.h"

#include <algorithm>
#include <cmath>

namespace voxaug::detail::warping {
namespace {

constexpr int kPlanesAhead = 3;
/// A source of this size stays in the cache anyway.
constexpr double kCachedBytes = 512 << 10;
/// With longer steps, a warp skips so many cache lines that prefetching them all is no use.
constexpr double kMostVoxelsAStep = 2;

double in_voxels(std::int64_t fixed) { return static_cast<double>(fixed) / kVoxel; }

}  // namespace

PlanePrefetcher::PlanePrefetcher(const WarpJob& job) : job_(job) {
  double bytes = size_of(job.dtype);
  double longest_step = 0;
  int contiguous = -1;
  for (int axis = 0; axis < 3; ++axis) {
    bytes *= job.sizes[axis];
    if (std::abs(job.strides[axis + 1]) == 1) contiguous = axis;
    for (int along = 0; along < 3; ++along) {
      steps_[along][axis] = in_voxels(job.steps[along][axis]);
      longest_step = std::max(longest_step, std::abs(steps_[along][axis]));
    }
  }
  const auto& [u, v, w] = steps_;
  const Vector normal{(v[1] * w[2]) - (v[2] * w[1]), (v[2] * w[0]) - (v[0] * w[2]),
                      (v[0] * w[1]) - (v[1] * w[0])};
  for (int axis = 1; axis < 3; ++axis) {
    if (std::abs(normal[axis]) > std::abs(normal[sweep_])) sweep_ = axis;
  }
  is_useful_ = job.absent_axes == 0 && contiguous >= 0 && normal[sweep_] != 0 &&
               bytes > kCachedBytes && longest_step <= kMostVoxelsAStep;
  if (!is_useful_) return;

  inner_ = contiguous != sweep_ ? contiguous : (sweep_ + 1) % 3;
  outer_ = 3 - sweep_ - inner_;
  for (int axis = 0; axis < 3; ++axis) {
    slope_[axis] = -normal[axis] / normal[sweep_];
    ahead_ -= slope_[axis] * in_voxels(job.origin[axis]);
    per_plane_ -= slope_[axis] * u[axis];
  }
  // A plane first meets a cache line at one of the line's ends. Lines that lie along `sweep_` serve
  // many planes, which take turns to prefetch them.
  const int per_line = kCacheLine / size_of(job.dtype);
  skip_ = contiguous == inner_ ? per_line : per_line / 2;
  const double lead =
      contiguous == inner_ ? std::abs(slope_[inner_]) * per_line / 2 : per_line / 2.0;
  ahead_ += (kPlanesAhead * per_plane_) + std::copysign(lead, per_plane_);
}

Stretch PlanePrefetcher::shadow(int axis, int i) const {
  double low = in_voxels(job_.origin[axis]) + ((i + kPlanesAhead) * steps_[0][axis]);
  double high = low + 2;
  for (int along = 1; along < 3; ++along) {
    const double reach = steps_[along][axis] * job_.output.axes[along + 1].extent;
    (reach < 0 ? low : high) += reach;
  }
  const auto clipped = [&](double x) {
    return static_cast<int>(std::clamp<double>(x, 0, job_.sizes[axis]));
  };
  return {clipped(low), clipped(high)};
}

void PlanePrefetcher::operator()(int channel, int i, int j) {
  if (!is_useful_) return;
  if (i != plane_) {
    plane_ = i;
    outer_shadow_ = shadow(outer_, i);
    inner_shadow_ = shadow(inner_, i);
    if (std::abs(job_.strides[inner_ + 1]) != 1) inner_shadow_.begin += i % skip_;
  }
  const auto share = [&](std::int64_t row) {
    return outer_shadow_.begin + (row * outer_shadow_.size() / job_.output.axes[2].extent);
  };
  const std::int64_t bytes = size_of(job_.dtype);
  const std::int64_t sweep_bytes = job_.strides[sweep_ + 1] * bytes;
  const std::int64_t inner_bytes = job_.strides[inner_ + 1] * bytes;
  const double last = job_.sizes[sweep_] - 1;
  const bool skips_voxels = std::abs(per_plane_) > 1;
  for (std::int64_t y = share(j), end = share(j + 1); y < end; ++y) {
    const double at_first = ahead_ + (per_plane_ * i) + (slope_[outer_] * static_cast<double>(y));
    const std::int64_t row = ((channel * job_.strides[0]) + (y * job_.strides[outer_ + 1])) * bytes;
    // No branch here depends on the position, since a misprediction costs more than a spare
    // prefetch.
    for (int next = inner_shadow_.begin; next < inner_shadow_.end + skip_ - 1; next += skip_) {
      const int z = std::min(next, inner_shadow_.end - 1);
      const auto x =
          static_cast<std::int64_t>(std::min(std::max(at_first + (slope_[inner_] * z), 0.0), last));
      const std::int64_t voxel = row + (x * sweep_bytes) + (z * inner_bytes);
      prefetch_at(job_.source, voxel);
      if (skips_voxels) prefetch_at(job_.source, voxel + sweep_bytes);
    }
  }
}

}  // namespace voxaug::detail::warping
