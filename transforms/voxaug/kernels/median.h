#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "voxaug/kernels/pass.h"

namespace voxaug::detail {

/// Gives each voxel the median of a box: the upper one of an even count, and NaN if any is NaN.
struct MedianJob {
  VOXAUG_OPERATION(MedianJob);
  static constexpr Target kTarget = Target::kReplaced;

  /// Contiguous (channel, x, y, z). The source is padded, and so longer by `box - 1` on each axis.
  const float* source = nullptr;
  float* target = nullptr;
  std::int64_t channels = 1;
  std::array<int, 3> shape{1, 1, 1};
  std::array<int, 3> box{1, 1, 1};

  VOXAUG_HD std::int64_t rows() const { return channels * shape[0] * shape[1]; }
  VOXAUG_HD std::int64_t padded(int axis) const { return shape[axis] + box[axis] - 1; }
};

/// The voxel of the source at which the box of a voxel of the target begins.
VOXAUG_HD const float* corner_of(const MedianJob& job, std::int64_t row, int z) {
  const std::int64_t plane = row / job.shape[1];
  const std::int64_t first_plane = plane + (plane / job.shape[0] * (job.box[0] - 1));
  return job.source + (((first_plane * job.padded(1)) + (row % job.shape[1])) * job.padded(2)) + z;
}

/// A faster median for the usual boxes, of `kPlanes` x 3 x 3 voxels.
///
/// Among n / 2 + 2 of a box's n values, neither the lowest nor the highest can be the median. So
/// those two are dropped and the next value is added, until one is left. No branch depends on the
/// values.
template <int kPlanes>
struct SmallMedians {
  MedianJob job;

  static bool fits(const MedianJob& job) { return job.box == std::array{kPlanes, 3, 3}; }
  VOXAUG_HD Rows rows() const { return {job.rows(), job.shape[2], kCount}; }

  template <int kMost>
  VOXAUG_HD void work(std::int64_t row, int first, int count) const {
    const float* corner = corner_of(job, row, first);
    const std::int64_t across = job.padded(2);
    const std::int64_t down = job.padded(1) * across;
    float* target = job.target + (row * job.shape[2]) + first;
    VOXAUG_INDEPENDENT
    for (int i = 0; i < count; ++i) {
      std::array<float, kCount> values;  // NOLINT(*-member-init): written before it is read.
      int nans = 0;
      VOXAUG_ALWAYS_UNROLL
      for (int n = 0; n < kCount; ++n) {
        values[n] = corner[(n / 9 * down) + (n / 3 % 3 * across) + (n % 3) + i];
        nans += std::isnan(values[n]) ? 1 : 0;
      }
      // Adding zero gives both backends the same sign for a median of zero.
      target[i] = narrow<(kCount / 2) + 2>(values) +
                  (nans > 0 ? std::numeric_limits<float>::quiet_NaN() : 0.0F);
    }
  }

 private:
  static constexpr int kCount = 9 * kPlanes;

  VOXAUG_HD static void order(float& low, float& high) {
    const float first = low;
#ifdef __CUDA_ARCH__
    low = fminf(first, high);
    high = fmaxf(first, high);
#else
    low = first < high ? first : high;
    high = first > high ? first : high;
#endif
  }

  /// The first `kHeld` values are candidates, and the last `kHeld - 3` have yet to be added.
  template <int kHeld>
  VOXAUG_HD static float narrow(std::array<float, kCount>& values) {
    VOXAUG_ALWAYS_UNROLL
    for (int n = 0; n < kHeld / 2; ++n) order(values[n], values[kHeld - 1 - n]);
    VOXAUG_ALWAYS_UNROLL
    for (int n = 1; n < (kHeld + 1) / 2; ++n) {
      order(values[0], values[n]);
      order(values[kHeld - 1 - n], values[kHeld - 1]);
    }
    if constexpr (kHeld == 3) {
      return values[1];
    } else {
      values[0] = values[kCount + 3 - kHeld];
      return narrow<kHeld - 1>(values);
    }
  }
};

/// Runs the jobs that have one of the usual boxes, and returns the others.
template <class Backend>
std::vector<MedianJob> find_small_medians(Backend& backend, std::span<const MedianJob> jobs) {
  std::vector<MedianJob> rest(jobs.begin(), jobs.end());
  const auto take = [&]<class Pass>(std::vector<Pass> passes) {
    for (const MedianJob& job : rest) {
      if (Pass::fits(job)) passes.push_back({job});
    }
    if (std::erase_if(rest, Pass::fits) > 0)
      run_pass(backend, "a median filter", std::span<const Pass>(passes));
  };
  take(std::vector<SmallMedians<1>>());
  take(std::vector<SmallMedians<3>>());
  return rest;
}

/// Computes the medians of `kLanes` adjacent voxels in a row of the target, from `z` on.
///
/// This is a bisection between two values of the box that enclose the median. Each pass counts the
/// values up to their midpoint, and moves one bound to the nearest value on the median's side.
/// Nothing is sorted or stored.
template <int kLanes>
VOXAUG_HD void find_medians(const MedianJob& job, std::int64_t row, int z) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  using Lanes = std::array<float, kLanes>;

  const float* corner = corner_of(job, row, z);
  const auto for_each_value = [&](auto visit) {
    for (int x = 0; x < job.box[0]; ++x) {
      for (int y = 0; y < job.box[1]; ++y) {
        const float* values = corner + (((x * job.padded(1)) + y) * job.padded(2));
        for (int k = 0; k < job.box[2]; ++k) {
          for (int lane = 0; lane < kLanes; ++lane) visit(lane, values[k + lane]);
        }
      }
    }
  };

  Lanes low;
  Lanes high;
  for (int lane = 0; lane < kLanes; ++lane) low[lane] = high[lane] = corner[lane];
  for_each_value([&](int lane, float value) {
    low[lane] = value < low[lane] || value != value ? value : low[lane];
    high[lane] = value > high[lane] ? value : high[lane];
  });

  const int rank = job.box[0] * job.box[1] * job.box[2] / 2;
  for (;;) {
    int open = 0;
    Lanes pivot;
    Lanes below;
    Lanes above;
    std::array<int, kLanes> count{};
    for (int lane = 0; lane < kLanes; ++lane) {
      open += low[lane] < high[lane] ? 1 : 0;
      const float middle = (low[lane] / 2) + (high[lane] / 2);
      pivot[lane] = middle > low[lane] && middle < high[lane] ? middle : low[lane];
      below[lane] = -kInfinity;
      above[lane] = kInfinity;
    }
    if (open == 0) break;
    for_each_value([&](int lane, float value) {
      const bool is_below = value <= pivot[lane];
      const float lesser = is_below ? value : -kInfinity;
      const float greater = is_below ? kInfinity : value;
      count[lane] += is_below ? 1 : 0;
      below[lane] = lesser > below[lane] ? lesser : below[lane];
      above[lane] = greater < above[lane] ? greater : above[lane];
    });
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool is_open = low[lane] < high[lane];
      high[lane] = is_open && count[lane] > rank ? below[lane] : high[lane];
      low[lane] = is_open && count[lane] <= rank ? above[lane] : low[lane];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) job.target[(row * job.shape[2]) + z + lane] = low[lane];
}

}  // namespace voxaug::detail
