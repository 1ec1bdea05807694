// Most pairs of boxes are far from suppressing each other. A sketch is an eight-byte summary of a
// box, which rules out such pairs in four instructions.
//
// For an IoU above t, two boxes must overlap along each axis by more than t times either's side.
// So they still meet when each is cut back by t / 2 of its side at both ends. Their volumes must
// also be within a factor of t. A sketch holds those intervals on a grid of 128 steps.

#pragma once

#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/kernels/box.h"

namespace voxaug::detail {

struct alignas(8) Sketch {
  /// The top bit of each byte.
  static constexpr unsigned kGuards = 0x80808080U;

  /// A byte for each interval.
  unsigned lows;
  /// The high ends, with the guard bits set. Subtracting low ends clears a guard exactly where the
  /// low end is the larger.
  unsigned highs;

  __device__ bool may_conflict(const Sketch& other) const {
    return (~((highs - other.lows) & (other.highs - lows)) & kGuards) == 0;
  }
};

/// Quantises an image's boxes into sketches. Any grid gives correct results, since quantising is
/// monotonic. A grid that fits the boxes rules out more pairs.
template <class BoxT>
class SketchGrid {
 public:
  using Real = typename BoxT::Real;

  /// Spans the boxes of the warp's lanes.
  __device__ SketchGrid(BoxT hull, Real threshold)
      : threshold_(threshold > kSmall ? threshold * Real{0.999} : 0) {
    for (int axis = 0; axis < BoxT::kAxes; ++axis) {
      for (int distance = kWarpLanes / 2; distance > 0; distance /= 2) {
        hull.low[axis] = fmin(hull.low[axis], __shfl_xor_sync(kAllLanes, hull.low[axis], distance));
        hull.high[axis] =
            fmax(hull.high[axis], __shfl_xor_sync(kAllLanes, hull.high[axis], distance));
      }
      origin_[axis] = hull.low[axis];
      scale_[axis] = kLastStep / abs(hull.high[axis] - hull.low[axis]);
    }
    hull.measure();
    first_size_ = size_of_volume(hull.volume) - kLastStep;
  }

  __device__ Sketch operator()(const BoxT& box) const {
    // The volume of a tiny box may underflow, so the rule for t is used only if no side is tiny.
    bool is_usual = threshold_ > 0;
    for (int axis = 0; axis < BoxT::kAxes; ++axis)
      is_usual &= box.high[axis] - box.low[axis] > kSmall;

    Sketch sketch{.lows = 0, .highs = 0};
    const auto add = [&](int low, int high) {
      sketch = {(sketch.lows << 8U) | min(max(low, 0), kLastStep),
                (sketch.highs << 8U) | min(max(high, 0), kLastStep)};
    };
    for (int axis = 0; axis < BoxT::kAxes; ++axis) {
      const Real cut = is_usual ? threshold_ / 2 * (box.high[axis] - box.low[axis]) : 0;
      const auto step = [&](Real x) {
        return static_cast<int>(
            fmin(fmax((x - origin_[axis]) * scale_[axis], Real{0}), Real{kLastStep}));
      };
      add(step(box.low[axis] + cut), step(box.high[axis] - cut));
    }
    add(is_usual ? size_of_volume(box.volume * sqrt(threshold_)) - first_size_ : 0,
        is_usual ? size_of_volume(box.volume / sqrt(threshold_)) - first_size_ : kLastStep);
    sketch.highs |= Sketch::kGuards;
    return sketch;
  }

 private:
  static constexpr int kLastStep = 127;
  /// A product of four of these is still a normal float.
  static constexpr Real kSmall = 1e-9;

  /// A logarithm of the volume, with about four steps for each doubling.
  static __device__ int size_of_volume(Real volume) {
    return static_cast<int>(__float_as_uint(abs(static_cast<float>(volume))) >> 21U);
  }

  /// The IoU threshold, lowered a little to allow for rounding.
  Real threshold_;
  std::array<Real, BoxT::kAxes> origin_;
  std::array<Real, BoxT::kAxes> scale_;
  int first_size_;
};

}  // namespace voxaug::detail
