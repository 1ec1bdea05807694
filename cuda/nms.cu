// Greedy NMS over the sorted boxes, one launch for each chunk of 1,024. All blocks compare the
// chunk with the boxes kept so far and with itself; the last to finish then decides it, 32 boxes at
// a time. So suppressed boxes are never compared again, a chain costs no more than any other
// layout, and the table of overlaps has a fixed size.

#include "nms_sketch.cuh"
#include "nms_sort.cuh"

namespace voxaug::detail {
namespace {

/// A tile is 32 boxes, so that a word has a bit for each.
constexpr int kTile = kWarpLanes;
constexpr int kChunkTiles = 32;
constexpr int kChunk = kTile * kChunkTiles;
/// Up to this many blocks share the comparisons of a tile, to fill the GPU when images are few.
constexpr int kMostSlices = 4;
constexpr int kGatherThreads = 256;

template <class BoxT>
struct alignas(16) Candidate {
  Sketch sketch;
  std::uint64_t class_key;
  BoxT box;
  FilledInt<sizeof(BoxT)> index;
};

/// What the blocks of one image tell each other.
struct SharedState {
  int candidates;
  unsigned finished_blocks;
  /// The boxes of each tile that earlier chunks suppress, as each slice found them.
  unsigned suppressed[kMostSlices][kChunkTiles];
  /// For each box of the chunk, the boxes that would suppress it in each tile up to its own.
  unsigned rivals[kChunkTiles][kChunk];
};

template <class BoxT>
struct Sweep {
  /// `stride` an image, in order. The boxes kept so far are packed at the front.
  Candidate<BoxT>* candidates;
  int stride;
  SharedState* states;
  typename BoxT::Real threshold;
  int capacity;
  std::int64_t* indices;
  std::int64_t* counts;
};

/// Lines up the candidates, and writes the result of keeping none.
template <class BoxT>
__global__ void __launch_bounds__(kGatherThreads)
    gather_kernel(const __grid_constant__ ImageBatch batch, KeyedBoxes sorted, Sweep<BoxT> sweep) {
  const int image = blockIdx.y;
  const DetectionRows& rows = batch.images[image];
  const int position = (blockIdx.x * kGatherThreads) + threadIdx.x;
  if (position < batch.capacity)
    batch.indices[(std::int64_t{image} * batch.capacity) + position] = -1;

  const std::uint64_t* keys = sorted.keys + batch.start_of(image);
  const auto is_candidate = [&, end = min(rows.boxes.count, sweep.stride)](int place) {
    return place < end && keys[place] != kExcludedKey;
  };
  const auto sample =
      static_cast<int>(threadIdx.x % kWarpLanes * std::int64_t{rows.boxes.count} / kWarpLanes);
  const SketchGrid<BoxT> sketch_of(rows.boxes.count > 0 ? rows.boxes.read<BoxT>(sample) : BoxT{},
                                   sweep.threshold);
  if (is_candidate(position)) {
    const int index = sorted.indices[batch.start_of(image) + position];
    const auto box = rows.boxes.read<BoxT>(index);
    sweep.candidates[(std::int64_t{image} * sweep.stride) + position] = {
        .sketch = sketch_of(box), .class_key = rows.class_key(index), .box = box, .index = {index}};
  } else if (position == 0 || is_candidate(position - 1)) {
    const bool is_valid = rows.boxes.count == 0 || keys[0] != kInvalidKey;
    sweep.states[image].candidates = is_valid ? position : 0;
    sweep.states[image].finished_blocks = 0;
    batch.counts[image] = is_valid ? 0 : -1;
  }
}

/// A block's copy of its boxes.
template <class BoxT>
struct TileBoxes {
  using Real = typename BoxT::Real;

  alignas(16) Sketch sketches[kTile];
  Candidate<BoxT> boxes[kTile];

  /// Sets bit i if the sketches let `candidate` conflict with box i.
  __device__ unsigned suspects_by_sketch(const Candidate<BoxT>& candidate) const {
    unsigned bits = 0;
    // Or the sketches are hoisted out of the caller's loop, and spill.
    asm volatile("" ::: "memory");
#pragma unroll
    for (int i = 0; i < kTile; ++i) {
      if (candidate.sketch.may_conflict(sketches[i])) bits |= 1U << i;
    }
    return bits;
  }

  /// The same from the boxes themselves. It is slower, but also tells apart boxes that lie so close
  /// together that their sketches are alike.
  __device__ unsigned suspects_by_overlap(const Candidate<BoxT>& candidate, Real threshold) const {
    unsigned bits = 0;
#pragma unroll 8
    for (int i = 0; i < kTile; ++i) {
      if (overlap(candidate.box, boxes[i].box).may_exceed(threshold)) bits |= 1U << i;
    }
    return bits;
  }

  /// Of the suspects in `bits`, those that cannot be kept together with `candidate`.
  __device__ unsigned conflicts(const Candidate<BoxT>& candidate, Real threshold,
                                unsigned bits) const {
    for (unsigned unchecked = bits; unchecked != 0; unchecked &= unchecked - 1) {
      const int i = __ffs(static_cast<int>(unchecked)) - 1;
      const auto pair = overlap(candidate.box, boxes[i].box);
      if (!pair.may_exceed(threshold) || candidate.class_key != boxes[i].class_key ||
          !(pair.iou() > threshold))
        bits ^= 1U << i;
    }
    return bits;
  }
};

/// One image's part of a launch.
template <class BoxT>
struct Chunk {
  Candidate<BoxT>* kept;
  int kept_count;
  const Candidate<BoxT>* boxes;
  int size;
  SharedState& state;
};

/// Block (tile, slice) compares its tile with a share of the chunk and of the boxes kept.
template <class BoxT>
__device__ void compare(const Chunk<BoxT>& chunk, typename BoxT::Real threshold) {
  __shared__ TileBoxes<BoxT> tile;
  __shared__ unsigned suppressed;
  const int lane = threadIdx.x;
  const int first = blockIdx.x * kTile;
  if (threadIdx.y == 0) {
    tile.boxes[lane] = first + lane < chunk.size ? chunk.boxes[first + lane] : Candidate<BoxT>{};
    tile.sketches[lane] = tile.boxes[lane].sketch;
    if (lane == 0) suppressed = 0;
  }
  __syncthreads();

  const auto share_of = [lane](int warp) -> int {
    return (((warp * gridDim.y) + blockIdx.y) * kTile) + lane;
  };
  if (const int later = first + share_of(threadIdx.y); later < chunk.size) {
    const Candidate<BoxT> candidate = chunk.boxes[later];
    chunk.state.rivals[blockIdx.x][later] =
        tile.conflicts(candidate, threshold, tile.suspects_by_overlap(candidate, threshold));
  }
  // The first warps have had work, so this starts from the last.
  unsigned bits = 0;
  for (int i = share_of(kChunkTiles - 1 - threadIdx.y); i < chunk.kept_count;
       i += kChunk * gridDim.y) {
    const Candidate<BoxT> candidate = chunk.kept[i];
    bits |= tile.conflicts(candidate, threshold, tile.suspects_by_sketch(candidate) & ~bits);
  }
  if (bits != 0) atomicOr(&suppressed, bits);
  __syncthreads();
  if (lane == 0 && threadIdx.y == 0) chunk.state.suppressed[blockIdx.y][blockIdx.x] = suppressed;
}

/// True in the one block of the image that gets here last, which then sees the others' writes.
__device__ bool is_last_block(SharedState& state) {
  bool is_last = false;
  __syncthreads();
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    const unsigned last = (gridDim.x * gridDim.y) - 1;
    __threadfence();
    is_last = atomicInc(&state.finished_blocks, last) == last;  // Wraps to 0 for the next launch.
    __threadfence();
  }
  return __syncthreads_or(is_last) != 0;
}

/// The boxes of a tile that are kept, given each lane's rivals in lower lanes. Pass k makes lane k
/// right at the latest, and the greedy answer is the only one that a pass leaves unchanged.
__device__ unsigned decide_tile(bool is_alive, unsigned rivals) {
  unsigned kept = __ballot_sync(kAllLanes, is_alive);
  for (unsigned before = 0; kept != before;) {
    before = kept;
    kept = __ballot_sync(kAllLanes, is_alive && (rivals & before) == 0);
  }
  return kept;
}

/// Each thread takes a box of the chunk, and each warp in turn decides its tile.
template <class BoxT>
__device__ void decide(const Chunk<BoxT>& chunk, int capacity, std::int64_t* indices,
                       std::int64_t& count) {
  __shared__ unsigned kept[kChunkTiles];
  const int own_tile = threadIdx.y;
  const int own = (own_tile * kTile) + threadIdx.x;
  const unsigned own_bit = 1U << threadIdx.x;
  const bool exists = own < chunk.size;

  unsigned rivals[kChunkTiles];
#pragma unroll
  for (int tile = 0; tile < kChunkTiles; ++tile)
    rivals[tile] = exists && tile <= own_tile ? __ldcg(&chunk.state.rivals[tile][own]) : 0;
  unsigned suppressed = exists ? 0 : own_bit;
#pragma unroll
  for (unsigned slice = 0; slice < kMostSlices; ++slice) {
    if (exists && slice < gridDim.y) suppressed |= __ldcg(&chunk.state.suppressed[slice][own_tile]);
  }

  bool is_alive = (suppressed & own_bit) == 0;
  int slot = chunk.kept_count;
#pragma unroll
  for (int tile = 0; tile < kChunkTiles; ++tile) {
    if (tile * kTile >= chunk.size) break;
    if (tile == own_tile) {
      const unsigned decided = decide_tile(is_alive, rivals[tile] & (own_bit - 1));
      if (threadIdx.x == 0) kept[tile] = decided;
      is_alive = (decided & own_bit) != 0;
      slot += __popc(decided & (own_bit - 1));
    }
    __syncthreads();
    if (tile < own_tile) {
      is_alive &= (rivals[tile] & kept[tile]) == 0;
      slot += __popc(kept[tile]);
    }
  }

  if (own == chunk.size - 1) count = min(capacity, slot + is_alive);
  const bool is_kept = is_alive && slot < capacity;
  const Candidate<BoxT> candidate = is_kept ? chunk.boxes[own] : Candidate<BoxT>{};
  __syncthreads();  // The slots may lie within the chunk.
  if (is_kept) {
    chunk.kept[slot] = candidate;
    indices[slot] = candidate.index;
  }
}

template <class BoxT>
__global__ void __launch_bounds__(kChunk, 1) sweep_kernel(Sweep<BoxT> sweep, int first) {
  const std::int64_t image = blockIdx.z;
  Candidate<BoxT>* candidates = sweep.candidates + (image * sweep.stride);
  SharedState& state = sweep.states[image];
  const Chunk<BoxT> chunk{.kept = candidates,
                          .kept_count = static_cast<int>(sweep.counts[image]),
                          .boxes = candidates + first,
                          .size = min(kChunk, state.candidates - first),
                          .state = state};
  if (chunk.size <= 0 || chunk.kept_count == sweep.capacity) return;
  if (static_cast<int>(blockIdx.x) * kTile < chunk.size) compare(chunk, sweep.threshold);
  if (is_last_block(state))
    decide(chunk, sweep.capacity, sweep.indices + (image * sweep.capacity), sweep.counts[image]);
}

template <class BoxT>
void suppress(CudaBackend& backend, const NmsJob& job, const ImageBatch& batch) {
  Sweep<BoxT> sweep{.stride = std::min(batch.longest, job.top_k),
                    .threshold = static_cast<typename BoxT::Real>(job.iou_threshold),
                    .capacity = batch.capacity,
                    .indices = batch.indices,
                    .counts = batch.counts};
  BoxSorter sorter;
  const Tensor scratch = Arena::allocate(backend, [&](Arena& arena) {
    sorter.take_scratch(arena, batch);
    arena.take(sweep.candidates, std::int64_t{batch.size} * sweep.stride);
    arena.take(sweep.states, batch.size);
  });

  const KeyedBoxes sorted = sorter.sort(backend, batch, {.source = SortKeys::Source::kScores});
  // The thread just past the candidates counts them.
  const int threads = std::max(sweep.stride + 1, batch.capacity);
  backend.launch("nms", gather_kernel<BoxT>,
                 {dim3(pieces(threads, kGatherThreads), batch.size), kGatherThreads}, batch, sorted,
                 sweep);
  const int slices = std::max(1, kMostSlices / batch.size);
  for (int first = 0; first < sweep.stride; first += kChunk) {
    const int tiles = std::min(kChunkTiles, pieces(sweep.stride - first, kTile));
    backend.launch("nms", sweep_kernel<BoxT>,
                   {dim3(tiles, slices, batch.size), dim3(kTile, kChunkTiles)}, sweep, first);
  }
}

}  // namespace

void NmsJob::run(CudaBackend& backend, std::span<const NmsJob> jobs) {
  for (const NmsJob& job : jobs) {
    for (std::size_t first = 0; first < job.selection.images.size();
         first += ImageBatch::kMostImages) {
      const ImageBatch batch(job.selection, first);
      batch.type.visit([&]<class BoxT>(BoxT) { suppress<BoxT>(backend, job, batch); });
    }
  }
}

}  // namespace voxaug::detail
