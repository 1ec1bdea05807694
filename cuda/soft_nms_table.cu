// Soft-NMS of few boxes. The whole GPU works out how much each box would lower each other's score.
// One small block for each image then makes the picks in order. A pick costs one multiplication for
// each box.

#include <cuda_pipeline.h>

#include "soft_nms.cuh"
#include "voxaug/kernels/opaque_pointer.h"

namespace voxaug::detail {
namespace {

constexpr int kPickThreads = 128;
constexpr int kPickWarps = kPickThreads / kWarpLanes;
constexpr int kOwnBoxes = kMostBoxesInTable / kPickThreads;

/// A number for each of a thread's boxes.
template <class Real>
struct alignas(16) OwnBoxes {
  Real values[kOwnBoxes];
};

/// The factors by which one pick lowers the scores.
template <class Real>
using WeightRow = std::array<OwnBoxes<Real>, kPickThreads>;

/// The score of a box that is kept or takes no part. It beats nothing, and no factor changes it.
template <class Real>
constexpr Real kOut = std::numeric_limits<Real>::quiet_NaN();

/// Fills the table of decay factors, with one block for each row.
template <class BoxT, class Real = typename BoxT::Real>
__global__ void __launch_bounds__(kBlockThreads)
    weigh_kernel(const __grid_constant__ ImageBatch batch, const Decay<Real> decay,
                 WeightRow<Real>* table) {
  const BoxRows& boxes = batch.images[blockIdx.y].boxes;
  const int own = blockIdx.x;
  if (own >= boxes.count) return;
  const auto pick = boxes.read<BoxT>(own);
  WeightRow<Real>& row = table[batch.start_of(blockIdx.y) + own];
  for (int other = threadIdx.x; other < kMostBoxesInTable; other += kBlockThreads) {
    row[other / kOwnBoxes].values[other % kOwnBoxes] =
        other == own || other >= boxes.count ? kOut<Real>
                                             : decay.weight(overlap(pick, boxes.read<BoxT>(other)));
  }
}

/// The first lane that holds the warp's best box writes it to `leader`.
template <class Real>
__device__ __forceinline__ void post_leader(const OwnBoxes<Real>& scores,
                                            ScoredPosition<Real>& leader) {
  auto own = ScoredPosition<Real>::nobody();
#pragma unroll
  for (const Real score : scores.values) own.score = fmax(own.score, score);
  const bool leads = own.score >= highest_in_warp(own.score);
#pragma unroll
  for (int i = kOwnBoxes - 1; i >= 0; --i) {
    if (scores.values[i] == own.score) own.position = (threadIdx.x * kOwnBoxes) + i;
  }
  const unsigned lower_lanes = (1U << (threadIdx.x % kWarpLanes)) - 1;
  if (leads & ((__ballot_sync(kAllLanes, leads) & lower_lanes) == 0)) leader = own;
}

/// The best of `kCount` boxes, and the first in a tie. It compares as a tree, for low latency.
template <int kCount, class Real>
__device__ __forceinline__ ScoredPosition<Real> best_of(const ScoredPosition<Real>* boxes) {
  if constexpr (kCount == 1) {
    return *boxes;
  } else {
    const auto earlier = best_of<kCount / 2>(boxes);
    const auto later = best_of<kCount / 2>(boxes + (kCount / 2));
    return later.score > earlier.score ? later : earlier;
  }
}

/// A warp brings a row into the first-level cache, by copying a word of each sector without
/// waiting. The instruction that is meant for this gains nothing on an H100.
template <class Real>
__device__ __forceinline__ void prefetch(const WeightRow<Real>& row) {
#if __CUDA_ARCH__ >= 800
  constexpr int kSectorBytes = 32;
  constexpr int kTurns = sizeof(row) / kSectorBytes / kWarpLanes;
  __shared__ int unread[kTurns][kPickThreads];
  const auto* first =
      reinterpret_cast<const std::byte*>(&row) + (threadIdx.x % kWarpLanes * kSectorBytes);
  __pipeline_wait_prior(0);  // The last copies went to the same words.
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn)
    __pipeline_memcpy_async(&unread[turn][threadIdx.x], first + (turn * kWarpLanes * kSectorBytes),
                            sizeof(int));
  __pipeline_commit();
#endif
}

template <class BoxT, class Real = typename BoxT::Real>
__global__ void __launch_bounds__(kPickThreads)
    pick_kernel(const __grid_constant__ ImageBatch batch, const __grid_constant__ SoftNmsJob job,
                const Real min_score, const WeightRow<Real>* table) {
  // Successive picks alternate between the two arrays, which saves a barrier.
  __shared__ __align__(16) ScoredPosition<Real> all_leaders[2][kPickWarps];
  __shared__ ScoredPosition<Real> kept[kMostBoxesInTable];
  const int image = blockIdx.x;
  const DetectionRows& rows = batch.images[image];

  OwnBoxes<Real> scores;
  bool is_valid = true;
#pragma unroll
  for (int i = 0; i < kOwnBoxes; ++i) {
    const int box = (threadIdx.x * kOwnBoxes) + i;
    const ScoreKey key = box < rows.boxes.count
                             ? batch.admission.key(rows.boxes.read<BoxT>(box), rows.score(box))
                             : kExcludedKey;
    is_valid &= key != kInvalidKey;
    scores.values[i] = key == kExcludedKey ? kOut<Real> : static_cast<Real>(score_of(key));
  }
  std::int64_t* indices = batch.indices + (std::int64_t{image} * batch.capacity);
  for (int slot = threadIdx.x; slot < batch.capacity; slot += kPickThreads) indices[slot] = -1;
  if (__syncthreads_and(is_valid) == 0) {
    if (threadIdx.x == 0) batch.counts[image] = -1;
    return;
  }

  const WeightRow<Real>* weights = opaque_pointer(table + batch.start_of(image));
  const unsigned warp = threadIdx.x / kWarpLanes;
  int picks = 0;
#pragma unroll 2
  for (; picks < batch.capacity; ++picks) {
    ScoredPosition<Real>* leaders = all_leaders[picks % 2];
    post_leader(scores, leaders[warp]);
    __syncthreads();
    const ScoredPosition<Real> leader = leaders[warp];
    const ScoredPosition<Real> pick = best_of<kPickWarps>(leaders);
    if (pick.score < min_score) break;
    const OwnBoxes<Real> factors = weights[pick.position][threadIdx.x];
    if (threadIdx.x == 0) kept[picks] = pick;
    // One of the leaders is likely to be picked soon.
    if (leader.score >= 0) prefetch(weights[leader.position]);
#pragma unroll
    for (int i = 0; i < kOwnBoxes; ++i) scores.values[i] *= factors.values[i];
  }
  __pipeline_wait_prior(0);
  __syncthreads();

  for (int slot = threadIdx.x; slot < picks; slot += kPickThreads) {
    indices[slot] = kept[slot].position;
    job.write_score(indices + slot - job.selection.indices, key_of(kept[slot].score));
  }
  if (threadIdx.x == 0) batch.counts[image] = picks;
}

}  // namespace

void select_by_table(CudaBackend& backend, const SoftNmsJob& job, const ImageBatch& batch) {
  batch.type.visit([&]<class BoxT>(BoxT) {
    const Decay<typename BoxT::Real> decay(job);
    WeightRow<typename BoxT::Real>* table = nullptr;
    const Tensor scratch =
        Arena::allocate(backend, [&](Arena& arena) { arena.take(table, batch.slots()); });
    if (batch.longest > 0)
      backend.launch("soft_nms", weigh_kernel<BoxT>,
                     {dim3(batch.longest, batch.size), kBlockThreads}, batch, decay, table);
    backend.launch("soft_nms", pick_kernel<BoxT>, {dim3(batch.size), kPickThreads}, batch, job,
                   decay.min_score, table);
  });
}

}  // namespace voxaug::detail
