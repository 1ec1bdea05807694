// Soft-NMS. One block processes each class in rounds (soft_nms_round.cuh), or a team of blocks does
// if there is only one class. Sorting the final scores then gives the order of the picks over all
// classes. soft_nms_table.cu handles small inputs of one class.

#include <bit>

#include "soft_nms_round.cuh"

namespace voxaug::detail {
namespace {

constexpr int kBoxesPerTeamBlock = 256;
/// The blocks among which an image's classes are shared out.
constexpr int kClassBlocks = 256;
constexpr int kWriteThreads = 256;

/// The scratch arrays, with the boxes of each class together.
template <class BoxT>
struct Contest {
  using Real = typename BoxT::Real;

  Decay<Real> decay;
  /// Null without classes.
  KeyedBoxes by_class;
  ShortlistedBox<BoxT>* boxes;
  Real* scores;
  /// For each box index, the key of the score with which that box was kept.
  ScoreKey* results;
  /// Two buffers through which the blocks of a team exchange their best boxes. Rounds alternate
  /// between them.
  Nominations<Real>* exchanges;
  int team_size;
};

/// Maps the positions of a class's boxes to storage slots, so that neighbours go to
/// different warps. Boxes often come sorted, and each warp nominates only a few for a round.
struct SlotMap {
  int first;
  int full_rows;

  __device__ int position_in(int slot) const { return transposed(slot, kWarpLanes, full_rows); }
  __device__ int slot_of(int position) const { return transposed(position, full_rows, kWarpLanes); }

 private:
  __device__ int transposed(int place, unsigned width, unsigned height) const {
    const unsigned number = place - first;
    return number < width * height ? first + (number % width * height) + (number / width) : place;
  }
};

/// Runs Soft-NMS on the class at positions `first` to `end` of an image.
template <class BoxT>
__device__ void suppress_class(const ImageBatch& batch, const Contest<BoxT>& contest, int first,
                               int end) {
  using Real = typename BoxT::Real;
  constexpr Real kGone = Decay<Real>::kGone;
  __shared__ Round<BoxT> round;

  const DetectionRows& rows = batch.images[blockIdx.y];
  const std::int64_t start = batch.start_of(blockIdx.y);
  auto* boxes = contest.boxes + start;
  Real* scores = contest.scores + start;
  const auto index_at = [&](int position) {
    return batch.has_classes ? contest.by_class.indices[start + position] : position;
  };

  const SlotMap slot_map{.first = first, .full_rows = (end - first) / kWarpLanes};
  const auto candidate_at = [&](int position) { return boxes[slot_map.slot_of(position)]; };

  // The blocks of a team take rows of slots in turn.
  const int team = contest.team_size;
  const int own_row = (threadIdx.x / kWarpLanes * team) + (team > 1 ? blockIdx.x : 0);
  const int own_first = first + (own_row * kWarpLanes) + (threadIdx.x % kWarpLanes);
  const int step = kRoundThreads * team;
  for (int slot = own_first; slot < end; slot += step) {
    const int position = slot_map.position_in(slot);
    const int index = index_at(position);
    const auto box = rows.boxes.read<BoxT>(index);
    const ScoreKey key = batch.admission.key(box, rows.score(index));
    const bool takes_part = key != kInvalidKey && key != kExcludedKey;
    boxes[slot] = {.box = box, .position = {position}};
    scores[slot] = takes_part ? static_cast<Real>(score_of(key)) : kGone;
    contest.results[start + index] = key == kInvalidKey ? kInvalidKey : kExcludedKey;
  }

  for (int room = batch.capacity, pick_count = 0, parity = 0;; parity ^= 1) {
    Leaders<Real> leaders;
    for (int slot = own_first; slot < end; slot += step) {
      Real score = scores[slot];
      const auto [box, position] = boxes[slot];
      if (score < 0) continue;
      int turn = 0;
      for (; turn < pick_count; ++turn) {
        const auto pick = round.picks[turn];
        if (pick.position == position) break;
        score *= contest.decay.weight(overlap(pick.box, box));
      }
      if (turn < pick_count) contest.results[start + index_at(position)] = key_of(score);
      score = turn < pick_count ? kGone : contest.decay.floored(score);
      scores[slot] = score;
      if (score >= 0) leaders.add({.score = score, .position = position});
    }
    if (room == 0) break;

    round.nominate(leaders);
    round.draw_up_shortlist(candidate_at);
    if (team > 1) {
      round.pool_shortlists(contest.exchanges[parity]);
      round.draw_up_shortlist(candidate_at);
    }
    round.pick(contest.decay, room);
    pick_count = round.pick_count;
    if (pick_count == 0) break;
    room -= pick_count;
  }
}

/// Where the class of the box at `position` ends.
__device__ int end_of_class(const std::uint64_t* keys, int position, int count) {
  const std::uint64_t key = keys[position];
  int end = count;
  while (end - position > 1) {
    const int middle = (position + end) / 2;
    (keys[middle] == key ? position : end) = middle;
  }
  return end;
}

/// With classes, each block takes those that begin in its share of the positions.
template <class BoxT>
__global__ void __launch_bounds__(kRoundThreads)
    settle_kernel(const __grid_constant__ ImageBatch batch,
                  const __grid_constant__ Contest<BoxT> contest) {
  const int count = batch.images[blockIdx.y].boxes.count;
  const auto class_end = [&](int position) {
    if (!batch.has_classes) return count;
    return end_of_class(contest.by_class.keys + batch.start_of(blockIdx.y), position, count);
  };
  const int share = batch.has_classes ? pieces(count, gridDim.x) : count;
  const int share_first = batch.has_classes ? blockIdx.x * share : 0;
  const int share_end = min(share_first + share, count);
  if (share_first >= count) return;
  for (int first = share_first == 0 ? 0 : class_end(share_first - 1); first < share_end;) {
    const int end = class_end(first);
    suppress_class(batch, contest, first, end);
    first = end;
  }
}

__global__ void __launch_bounds__(kWriteThreads)
    write_picks_kernel(const __grid_constant__ ImageBatch batch, KeyedBoxes sorted,
                       SoftNmsJob job) {
  const int image = blockIdx.y;
  const int count = batch.images[image].boxes.count;
  const int position = (blockIdx.x * kWriteThreads) + threadIdx.x;
  const std::uint64_t* keys = sorted.keys + batch.start_of(image);
  const bool is_valid = count == 0 || keys[0] != kInvalidKey;
  const auto is_kept = [&](int place) {
    return is_valid && place < min(count, batch.capacity) && keys[place] != kExcludedKey;
  };

  std::int64_t* index = batch.indices + (std::int64_t{image} * batch.capacity) + position;
  if (is_kept(position)) {
    *index = sorted.indices[batch.start_of(image) + position];
    job.write_score(index - job.selection.indices, keys[position]);
    return;
  }
  if (position < batch.capacity) *index = -1;
  if (position == 0 || is_kept(position - 1)) batch.counts[image] = is_valid ? position : -1;
}

/// The number of blocks that share one class, a power of two. They wait for each other, so each
/// needs its own multiprocessor.
int team_size_for(const ImageBatch& batch, const CudaBackend& backend) {
  if (batch.size > 1 || batch.has_classes) return 1;
  if (backend.attribute(cudaDevAttrCooperativeLaunch) == 0) return 1;
  const int blocks = std::min({batch.longest / kBoxesPerTeamBlock, kRoundWarps,
                               backend.attribute(cudaDevAttrMultiProcessorCount)});
  return blocks < kNominees / kShortlist ? 1 : std::bit_floor<unsigned>(blocks);
}

template <class BoxT>
void select(CudaBackend& backend, const SoftNmsJob& job, const ImageBatch& batch) {
  const int team_size = team_size_for(batch, backend);
  Contest<BoxT> contest{.decay = Decay<typename BoxT::Real>(job), .team_size = team_size};
  BoxSorter sorter;
  const Tensor scratch = Arena::allocate(backend, [&](Arena& arena) {
    sorter.take_scratch(arena, batch);
    arena.take(contest.boxes, batch.slots());
    arena.take(contest.scores, batch.slots());
    arena.take(contest.results, batch.slots());
    arena.take(contest.exchanges, 2);
  });

  if (batch.has_classes)
    contest.by_class = sorter.sort(backend, batch, {.source = SortKeys::Source::kClasses});
  if (team_size > 1) {
    backend.launch_cooperative("soft_nms", settle_kernel<BoxT>,
                               {static_cast<unsigned>(team_size), kRoundThreads}, batch, contest);
  } else {
    backend.launch("soft_nms", settle_kernel<BoxT>,
                   {dim3(batch.has_classes ? kClassBlocks : 1, batch.size), kRoundThreads}, batch,
                   contest);
  }
  const KeyedBoxes sorted = sorter.sort(
      backend, batch, SortKeys{.source = SortKeys::Source::kGiven, .given = contest.results});
  // The thread just past the boxes kept counts them.
  backend.launch("soft_nms", write_picks_kernel,
                 {dim3(pieces(batch.capacity + 1, kWriteThreads), batch.size), kWriteThreads},
                 batch, sorted, job);
}

}  // namespace

void SoftNmsJob::run(CudaBackend& backend, std::span<const SoftNmsJob> jobs) {
  for (const SoftNmsJob& job : jobs) {
    for (std::size_t first = 0; first < job.selection.images.size();
         first += ImageBatch::kMostImages) {
      const ImageBatch batch(job.selection, first);
      if (!batch.has_classes && batch.longest <= kMostBoxesInTable) {
        select_by_table(backend, job, batch);
      } else {
        batch.type.visit([&]<class BoxT>(BoxT) { select<BoxT>(backend, job, batch); });
      }
    }
  }
}

}  // namespace voxaug::detail
