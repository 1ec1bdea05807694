// Soft-NMS is serial: each pick changes the scores that decide the next. But scores only fall. So a
// round takes a shortlist of 32 good boxes, and one warp goes on picking among those alone for as
// long as its pick beats the starting score of the best box outside the shortlist (the "outsider").
// The other boxes then catch up with all those picks at once, in the same order, so every score has
// the bits of the serial algorithm.

#pragma once

#include <cooperative_groups.h>

#include "soft_nms.cuh"

namespace voxaug::detail {

inline constexpr int kShortlist = kWarpLanes;
inline constexpr int kRoundThreads = kShortlist * kShortlist;
inline constexpr int kRoundWarps = kRoundThreads / kWarpLanes;
/// Each warp nominates this many boxes for the shortlist, which nearly always includes the best 32.
inline constexpr int kNomineesPerWarp = 4;
inline constexpr int kNominees = kNomineesPerWarp * kRoundWarps;

/// The two best of a thread's boxes.
template <class Real>
struct Leaders {
  ScoredPosition<Real> first = ScoredPosition<Real>::nobody();
  ScoredPosition<Real> second = ScoredPosition<Real>::nobody();

  __device__ void add(ScoredPosition<Real> box) {
    if (box.beats(first)) {
      second = first;
      first = box;
    } else {
      second.keep_better(box);
    }
  }
};

/// The lane that holds the best box, or -1 if all are gone.
template <class Real>
__device__ int best_lane(ScoredPosition<Real> own) {
  const Real highest = highest_in_warp(own.score);
  if (highest < 0) return -1;
  unsigned best = __ballot_sync(kAllLanes, own.score == highest);
  if ((best & (best - 1)) != 0) {
    int first = own.score == highest ? own.position : INT32_MAX;
    for (int distance = kWarpLanes / 2; distance > 0; distance /= 2)
      first = min(first, __shfl_xor_sync(kAllLanes, first, distance));
    best = __ballot_sync(kAllLanes, own.score == highest && own.position == first);
  }
  return kWarpLanes - 1 - __clz(static_cast<int>(best));
}

template <class Real>
__device__ ScoredPosition<Real> best_in_warp(ScoredPosition<Real> own) {
  const int lane = max(best_lane(own), 0);
  return {__shfl_sync(kAllLanes, own.score, lane), __shfl_sync(kAllLanes, own.position, lane)};
}

/// The boxes that are put forward, and the best of the others from each warp or block.
template <class Real>
struct Nominations {
  ScoredPosition<Real> nominees[kNominees];
  ScoredPosition<Real> outsiders[kRoundWarps];
};

template <class BoxT>
struct alignas(16) ShortlistedBox {
  BoxT box;
  FilledInt<sizeof(BoxT)> position;
};

/// A block's shared memory. All its threads call each method.
template <class BoxT>
struct Round {
  using Real = typename BoxT::Real;

  Nominations<Real> field;
  /// The best nominees in order: the shortlist, and the first that missed it.
  ScoredPosition<Real> ranking[kShortlist + 1];
  ShortlistedBox<BoxT> shortlist[kShortlist];
  Real weights[kShortlist][kShortlist];
  /// The round's result, in order.
  ShortlistedBox<BoxT> picks[kShortlist];
  int pick_count;

  __device__ void nominate(const Leaders<Real>& own) {
    const int warp = threadIdx.x / kWarpLanes;
    const int lane = threadIdx.x % kWarpLanes;
    bool is_nominated = false;
#pragma unroll
    for (int turn = 0; turn < kNomineesPerWarp; ++turn) {
      const ScoredPosition<Real> offer = is_nominated ? ScoredPosition<Real>::nobody() : own.first;
      if (lane == max(best_lane(offer), 0)) {
        enter((warp * kNomineesPerWarp) + turn, offer);
        is_nominated = true;
      }
    }
    const ScoredPosition<Real> rest = is_nominated ? own.second : own.first;
    if (lane == max(best_lane(rest), 0)) field.outsiders[warp] = rest;
    __syncthreads();
  }

  /// `candidate_at(position)` fetches a box.
  template <class Fetch>
  __device__ void draw_up_shortlist(const Fetch& candidate_at) {
    constexpr int kThreadsEach = kRoundThreads / kNominees;
    const int part = threadIdx.x % kThreadsEach;
    const ScoredPosition<Real> own = field.nominees[threadIdx.x / kThreadsEach];
    const auto candidate =
        part == 0 && own.score >= 0 ? candidate_at(own.position) : ShortlistedBox<BoxT>{};
    int rank = 0;
#pragma unroll
    for (int other = 0; other < kNominees; other += kThreadsEach)
      rank += field.nominees[other + part].beats(own);
    for (int distance = kThreadsEach / 2; distance > 0; distance /= 2)
      rank += __shfl_xor_sync(kAllLanes, rank, distance);
    if (part == 0 && rank <= kShortlist) ranking[rank] = own;
    if (part == 0 && rank < kShortlist) shortlist[rank] = candidate;
    __syncthreads();
  }

  /// Merges the shortlists of all blocks: the best boxes of each become the nominees of every
  /// block. The number of blocks is a power of two from 4 to 32.
  __device__ void pool_shortlists(Nominations<Real>& exchange_buffer) {
    const unsigned thread = threadIdx.x;
    const unsigned share = kNominees / gridDim.x;
    if (thread < share) exchange_buffer.nominees[(blockIdx.x * share) + thread] = ranking[thread];
    if (thread < kWarpLanes) {
      const ScoredPosition<Real> outsider = best_outsider(share);
      if (thread == 0) exchange_buffer.outsiders[blockIdx.x] = outsider;
    }
    cooperative_groups::this_grid().sync();
    if (thread < kNominees) enter(thread, exchange_buffer.nominees[thread]);
    if (thread < kRoundWarps)
      field.outsiders[thread] =
          thread < gridDim.x ? exchange_buffer.outsiders[thread] : ScoredPosition<Real>::nobody();
    __syncthreads();
  }

  /// Makes at least one pick if any box remains, and at most `most`.
  __device__ void pick(const Decay<Real>& decay, int most) {
    const int warp = threadIdx.x / kWarpLanes;
    const int lane = threadIdx.x % kWarpLanes;
    weights[warp][lane] = decay.weight(overlap(shortlist[warp].box, shortlist[lane].box));
    __syncthreads();
    if (warp == 0) pick_in_warp(decay, most, lane);
    __syncthreads();
  }

 private:
  /// Empty places get positions of their own, so that no two nominees have the same rank.
  __device__ void enter(int place, ScoredPosition<Real> nominee) {
    field.nominees[place] = nominee.score >= 0 ? nominee : ScoredPosition<Real>::nobody(place);
  }

  /// The best box apart from the first `taken` of the ranking. Only the first warp may call this.
  __device__ ScoredPosition<Real> best_outsider(int taken) const {
    ScoredPosition<Real> outsider = best_in_warp(field.outsiders[threadIdx.x]);
    outsider.keep_better(ranking[taken]);
    return outsider;
  }

  __device__ void pick_in_warp(const Decay<Real>& decay, int most, int lane) {
    const ScoredPosition<Real> outsider = best_outsider(kShortlist);
    ScoredPosition<Real> own = ranking[lane];
    int own_turn = -1;
    int turn = 0;
    for (; turn < most; ++turn) {
      // A box that falls behind the outsider can no longer be picked in this round.
      if (!((own.score >= decay.min_score) & own.beats(outsider))) own.score = Decay<Real>::kGone;
      const int winner = best_lane(own);
      if (winner < 0) break;
      if (lane == winner) own_turn = turn;
      const Real lowered = own.score * weights[winner][lane];
      own.score = lane == winner || own.score < 0 ? Decay<Real>::kGone : lowered;
    }
    if (own_turn >= 0) picks[own_turn] = shortlist[lane];
    if (lane == 0) pick_count = turn;
  }
};

}  // namespace voxaug::detail
