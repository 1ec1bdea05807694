// RoI pool, backward. A warp holds a band of one channel's cells in shared memory, and walks a list
// of the bins that reach the band. It adds them in order, so the sums repeat bit for bit.

#include "quad.cuh"
#include "roi_regions.cuh"
#include "voxaug/kernels/opaque_pointer.h"

namespace voxaug::detail {
namespace {

/// A warp each. They share the list.
constexpr int kBandChannels = kQuad;
constexpr int kBandThreads = kBandChannels * kWarpLanes;
template <class Real>
constexpr int kMostBandCells = 10240 / sizeof(Real);

/// Where a row of bins starts in the first channel of the gradient and of the arg-max.
struct alignas(16) BinRow {
  std::int64_t gradient;
  std::int64_t winner;
};

/// The rows of a box's bins that reach a band.
class BinRows {
 public:
  using Entry = BinRow;
  static constexpr bool kNeedsCompleting = false;

  template <class Real>
  __device__ BinRows(const RoiJob& job, const RoiPlan<Real>& plan, int box, const CellBlock& band)
      : box_(box) {
    if (!plan.footprints[box].overlaps(band)) return;
    const auto along = [&](int axis) {
      Interval bins;
#pragma unroll 7
      for (int bin = 0; bin < job.bins[axis]; ++bin) {
        if (!(plan.taps(box, axis, bin).cells & band.cells[axis]).empty())
          bins = bins | Interval{bin, bin + 1};
      }
      return bins;
    };
    const Interval deep = job.rank == 2 ? Interval{0, 1} : along(0);
    down_ = along(1);
    z_ = deep.first;
    y_ = down_.first;
    count = std::int64_t{deep.end - deep.first} * (down_.end - down_.first);
  }

  __device__ void write_next(const RoiJob& job, BinRow& row) {
    row = {job.pooled.offset(box_, 0, z_, y_), job.argmax.offset(box_, 0, z_, y_)};
    if (++y_ == down_.end) y_ = down_.first, ++z_;
  }

  std::int64_t count = 0;

 private:
  int box_;
  Interval down_;
  int z_ = 0;
  int y_ = 0;
};

/// All the bits that a cell of a band can have.
constexpr std::uint16_t kOffBand = 4095;
static_assert(kMostBandCells<float> <= kOffBand);

/// How many lower lanes have the same cell, or -1 for a cell outside the band. One vote for each
/// bit of the cell finds those lanes.
__device__ __forceinline__ int turn_of(unsigned cell) {
  unsigned same = (1U << (threadIdx.x % kWarpLanes)) - 1;
#pragma unroll
  for (unsigned bit = 1; bit <= kOffBand; bit *= 2) {
    unsigned alike = 0;
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0;"
        "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
        : "=r"(alike)
        : "r"(cell & bit));
    same &= alike;
  }
  return cell == kOffBand ? -1 : __popc(same);
}

/// A warp adds a block's worth of values to their cells, in order. Lanes that have the same cell
/// take turns.
template <class Real>
__device__ __forceinline__ void add_in_order(const std::uint16_t* all_cells, const Real* all_values,
                                             Real* sums) {
  constexpr int kSteps = kBandThreads / kWarpLanes;
  unsigned cells[kSteps];
  Real values[kSteps];
  int turns[kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const unsigned own = (step * kWarpLanes) + (threadIdx.x % kWarpLanes);
    cells[step] = all_cells[own];
    values[step] = all_values[own];
    turns[step] = turn_of(cells[step]);
  }
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    int now = 0;
    do {
      if (turns[step] == now) sums[cells[step]] += values[step];
      __syncwarp();
    } while (__any_sync(kAllLanes, turns[step] > now++));
  }
}

/// A thread's way through the bins of a list, of which it takes every `kBandThreads`-th. It reads
/// each bin a turn ahead, and its row two turns.
template <class T>
class BinReader {
 public:
  /// Of the current bin, in the block's channels. Past the end, no cell wins.
  unsigned winners[kBandChannels];
  T gradients[kBandChannels] = {};

  __device__ BinReader(const RoiJob& job, BinLists<BinRow>::List list, int channel)
      : job_(job),
        list_{opaque_pointer(list.entries), list.size},
        live_(job.channels - channel),
        all_winners_(opaque_pointer(job.argmax.at<unsigned>(0, channel))),
        all_gradients_(opaque_pointer(job.pooled.at<T>(0, channel))),
        row_(threadIdx.x / job.bins[2]),
        x_(threadIdx.x % job.bins[2]),
        row_step_(kBandThreads / job.bins[2]),
        x_step_(kBandThreads % job.bins[2]) {
    if (row_ < list_.size) start_ = list_.entries[row_];
  }

  __device__ __forceinline__ void advance() {
    for (unsigned& winner : winners) winner = ~0U;
    if (row_ >= list_.size) return;
    load_quad(all_winners_ + start_.winner + (x_ * job_.argmax.strides[2]),
              job_.argmax.channel_stride, winners, live_);
    load_quad(all_gradients_ + start_.gradient + (x_ * job_.pooled.strides[2]),
              job_.pooled.channel_stride, gradients, live_);
    x_ += x_step_;
    row_ += row_step_;
    if (x_ >= job_.bins[2]) x_ -= job_.bins[2], ++row_;
    if (row_ < list_.size) start_ = list_.entries[row_];
  }

 private:
  const RoiJob& job_;
  BinLists<BinRow>::List list_;
  int live_;
  const unsigned* all_winners_;
  const T* all_gradients_;
  std::int64_t row_;
  unsigned x_;
  unsigned row_step_;
  unsigned x_step_;
  BinRow start_{};
};

struct Bands {
  Regions regions;
  /// Blocks that share sectors of memory should run together: those of one band if the channels
  /// lie side by side, and otherwise those of the same channels.
  bool channels_adjacent;
  Divisor first_count;
  BinLists<BinRow> lists;
};

template <class T, class Real = RoiReal<T>>
__global__ void __launch_bounds__(kBandThreads)
    bands_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ Bands bands) {
  __shared__ __align__(16) Real all_sums[kBandChannels][kMostBandCells<Real>];
  // A thread reads a bin in all the channels, and hands each to its warp through these.
  __shared__ std::uint16_t next_cells[kBandChannels][kBandThreads];
  __shared__ Real next_values[kBandChannels][kBandThreads];

  unsigned second = blockIdx.x;
  const unsigned first = bands.first_count.split(second);
  const unsigned number = bands.channels_adjacent ? second : first;
  const auto list = bands.lists.of_region[number];
  const CellBlock band = bands.regions[number];
  const int first_channel =
      static_cast<int>(bands.channels_adjacent ? first : second) * kBandChannels;
  const int live = job.channels - first_channel;
  const auto last = [&](int axis) { return band.cells[axis].end - 1; };
  const unsigned first_cell =
      job.cell_number(band.cells[0].first, band.cells[1].first, band.cells[2].first);
  const unsigned cells = job.cell_number(last(0), last(1), last(2)) + 1 - first_cell;

  const int warp = static_cast<int>(threadIdx.x / kWarpLanes);
  const unsigned lane = threadIdx.x % kWarpLanes;
  BinReader<T> own(job, list, first_channel);
  Real* sums = all_sums[warp];
  const Real zeros[kQuad] = {};
  for (unsigned cell = lane * kQuad; cell < cells; cell += kWarpLanes * kQuad)
    store_quad(sums + cell, zeros, kQuad);

  own.advance();
  for (std::int64_t left = list.size * job.bins[2]; left > 0; left -= kBandThreads) {
#pragma unroll
    for (int c = 0; c < kBandChannels; ++c) {
      const unsigned cell = own.winners[c] - first_cell;
      next_cells[c][threadIdx.x] = cell < cells ? cell : kOffBand;
      next_values[c][threadIdx.x] = convert<Real>(own.gradients[c]);
    }
    __syncthreads();
    own.advance();
    add_in_order(next_cells[warp], next_values[warp], sums);
    __syncthreads();
  }
  __syncthreads();

  T* target = job.map.at<T>(band.image, first_channel, band.cells[0].first, band.cells[1].first,
                            band.cells[2].first);
  if (bands.channels_adjacent) {
    for (unsigned cell = threadIdx.x; cell < cells; cell += kBandThreads) {
      Real channels[kBandChannels];
      for (int c = 0; c < kBandChannels; ++c) channels[c] = all_sums[c][cell];
      store_quad(target + (cell * job.map.strides[2]), channels, live);
    }
  } else if (warp < live) {
    for (unsigned cell = lane * kQuad; cell < cells; cell += kWarpLanes * kQuad)
      store_quad(target + (warp * job.map.channel_stride) + cell, sums + cell, cells - cell);
  }
}

/// Whole slices, whole rows of a slice or a part of a row, so that its cells are consecutive.
std::array<int, kRoiAxes> band_sides(const RoiJob& job, int most_cells) {
  // On a small map, smaller bands give enough warps to fill a GPU.
  constexpr std::int64_t kWantedWarps = 4096;
  constexpr std::int64_t kFewestCells = 256;
  const std::int64_t all =
      std::int64_t{job.images} * job.channels * job.cells[0] * job.cells[1] * job.cells[2];
  auto room =
      static_cast<int>(std::clamp<std::int64_t>(all / kWantedWarps, kFewestCells, most_cells));
  std::array<int, kRoiAxes> sides{};
  for (int axis = kRoiAxes - 1; axis >= 0; --axis) {
    sides[axis] = std::clamp(room, 1, job.cells[axis]);
    room /= job.cells[axis];
  }
  return sides;
}

}  // namespace

void pool_backward(CudaBackend& backend, const RoiJob& job) {
  visit_elements(job, [&]<class T>(T) {
    const Regions regions(job, band_sides(job, kMostBandCells<RoiReal<T>>));
    // Along an axis, no more than one bin of a box lies across each border between bands.
    const std::int64_t most_rows = (regions.along(0) - 1 + job.bins[0]) *
                                   (regions.along(1) - 1 + job.bins[1]) * regions.along(2);
    const DeviceBinLists<BinRows, RoiReal<T>> made(backend, job, regions, job.boxes * most_rows);
    const std::int64_t groups = ((job.channels - 1) / kBandChannels) + 1;
    const bool channels_adjacent = job.map.strides[2] != 1;
    const Bands bands{.regions = regions,
                      .channels_adjacent = channels_adjacent,
                      .first_count = Divisor(channels_adjacent ? groups : regions.count()),
                      .lists = made.lists};
    backend.launch("roi_pool_backward", bands_kernel<T>,
                   {roi_grid(regions.count() * groups, 1, 1, 1), kBandThreads}, job, bands);
  });
}

}  // namespace voxaug::detail
