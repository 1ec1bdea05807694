#pragma once

#include "nms_sort.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/soft_nms.h"

namespace voxaug::detail {

inline constexpr int kMostBoxesInTable = 1024;

/// Soft-NMS for images with one class and at most `kMostBoxesInTable` boxes.
void select_by_table(CudaBackend& backend, const SoftNmsJob& job, const ImageBatch& batch);

/// A box's score and its place among the boxes of its class, which settles ties.
template <class Real>
struct alignas(8) ScoredPosition {
  Real score;
  int position;

  static __device__ ScoredPosition nobody(int position = 0) {
    return {Decay<Real>::kGone, position};
  }

  /// With || and && this compiles to branches, which a warp's lanes would take one after another.
  __device__ bool beats(const ScoredPosition& other) const {
    return (score > other.score) | ((score == other.score) & (position < other.position));
  }
  __device__ void keep_better(const ScoredPosition& other) {
    if (other.beats(*this)) *this = other;
  }
};

/// The highest score in the warp. If all scores are negative, the result is some negative number.
template <class Real>
__device__ Real highest_in_warp(Real score) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<Real, float>) {
    return __int_as_float(__reduce_max_sync(kAllLanes, __float_as_int(score)));
  } else
#endif
  {
    for (int distance = kWarpLanes / 2; distance > 0; distance /= 2)
      score = larger(score, __shfl_xor_sync(kAllLanes, score, distance));
    return score;
  }
}

}  // namespace voxaug::detail
