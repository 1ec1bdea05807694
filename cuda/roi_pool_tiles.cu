// RoI pool, forward, for 2D maps that the boxes cover many times over. Box by box, the
// bandwidth of the second-level cache is the limit. Here a block reads a tile of the map into
// shared memory once, and computes all the bins that begin in it.

#include "roi_tables.cuh"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

constexpr int kTileThreads = 512;
constexpr int kTileSide = 32;
/// A tile is held with a margin at its far ends. The few bins that reach further read the map.
constexpr int kHeldSide = kTileSide + 8;
constexpr int kTileChannels = 16;
/// A thread takes as many channels of a bin as one read of shared memory gives.
constexpr int kOwnChannels = 4;
constexpr int kBinThreads = kTileChannels / kOwnChannels;

struct alignas(16) Channels {
  float values[kOwnChannels];
};

struct BlockState {
  Channels cells[kHeldSide * kHeldSide][kBinThreads];
  /// Those of `kTileThreads` boxes that may have a bin in the tile, in any order.
  int boxes[kTileThreads];
};

/// NaN if either is.
__device__ float max_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return beats(b, a) ? b : a;
#endif
}

/// One thread's view of its block's tile.
template <class T>
struct MapTile {
  using Reduction = BinReduction<RoiKind::kPool, float, kOwnChannels>;
  using Taps = BinTaps<float>;

  const RoiJob& job;
  const RoiPlan<float>& plan;
  BlockState& shared;
  int image;
  int top;
  int left;
  /// The first of this thread's channels.
  int channel;

  /// What lies past the map's ends is never used, so the last cell may stand in for it.
  __device__ void load() const {
    const T* planes[kOwnChannels];
    for (int c = 0; c < kOwnChannels; ++c)
      planes[c] = job.map.at<T>(image, min(channel + c, job.channels - 1));
    constexpr int kCells = kHeldSide * kHeldSide;
    constexpr int kStep = kTileThreads / kBinThreads;
#pragma unroll
    for (int first = 0; first < kCells; first += kStep) {
      const int cell = first + static_cast<int>(threadIdx.x / kBinThreads);
      if (first + kStep > kCells && cell >= kCells) break;
      const int y = cell / kHeldSide;
      const int x = cell % kHeldSide;
      const std::int64_t offset = (min(top + y, job.cells[1] - 1) * job.map.strides[1]) +
                                  (min(left + x, job.cells[2] - 1) * job.map.strides[2]);
      Channels read;
      for (int c = 0; c < kOwnChannels; ++c) read.values[c] = load_read_only(planes[c] + offset);
      shared.cells[cell][threadIdx.x % kBinThreads] = read;
    }
  }

  /// Tells the compiler that no store can change the map, so that the reads overlap.
  static __device__ float load_read_only(const T* element) {
    using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
    return convert<float>(std::bit_cast<T>(__ldg(reinterpret_cast<const Bits*>(element))));
  }

  __device__ Interval own_cells(int axis) const {
    const int first = axis == 1 ? top : left;
    return {first, first + kTileSide};
  }

  /// Where the bins of a box begin along an axis. Those that read nothing count as at the first.
  __device__ Interval starts(const CellBlock& footprint, int axis) const {
    return footprint.cells[axis].empty() ? Interval{0, 1} : footprint.cells[axis];
  }

  /// A box that was refused falls to the first image.
  __device__ bool may_own_bins_of(int box) const {
    const CellBlock footprint = plan.footprints[box];
    return max(footprint.image, 0) == image && !(starts(footprint, 1) & own_cells(1)).empty() &&
           !(starts(footprint, 2) & own_cells(2)).empty();
  }

  /// A bit for each bin along an axis that begins in the tile.
  __device__ unsigned own_bins(int box, const CellBlock& footprint, int axis) const {
    const int bin = static_cast<int>(threadIdx.x % kWarpLanes);
    const Interval cells = plan.taps(box, axis, min(bin, job.bins[axis] - 1)).cells;
    const int start = cells.empty() ? starts(footprint, axis).first : cells.first;
    return __ballot_sync(kAllLanes, bin < job.bins[axis] && own_cells(axis).contains(start));
  }

  /// A whole warp calls this.
  __device__ void write_own_bins(int box) const {
    const CellBlock footprint = plan.footprints[box];
    const unsigned rows = own_bins(box, footprint, 1);
    const unsigned columns = own_bins(box, footprint, 2);
    if (rows == 0 || columns == 0 || channel >= job.channels) return;
    const Interval down = hull_of_bits(rows);
    const Interval across = hull_of_bits(columns);
    const unsigned width = across.end - across.first;
    for (unsigned n = threadIdx.x % kWarpLanes / kBinThreads; n < (down.end - down.first) * width;
         n += kWarpLanes / kBinThreads) {
      const int y = down.first + static_cast<int>(n / width);
      const int x = across.first + static_cast<int>(n % width);
      if (((rows >> y) & (columns >> x) & 1U) == 0) continue;
      reduce(box, y, x).template write<T>(job, job.channels - channel, footprint.image < 0, box,
                                          channel, 0, y, x);
    }
  }

  static __device__ Interval hull_of_bits(unsigned bits) {
    return {__ffs(static_cast<int>(bits)) - 1, kWarpLanes - __clz(static_cast<int>(bits))};
  }

  __device__ Reduction reduce(int box, int y, int x) const {
    const Taps down = plan.taps(box, 1, y);
    const Taps across = plan.taps(box, 2, x);
    if (down.cells.empty() || across.cells.empty()) return Reduction();
    if (down.cells.end <= top + kHeldSide && across.cells.end <= left + kHeldSide) {
      const Reduction bin = find_maxima(down.cells, across.cells);
      bool is_complete = true;
      for (const int cell : bin.cells) is_complete &= cell != Reduction::kNoCell;
      if (is_complete) return bin;
    }
    return Reduction::of_bin(job, job.map.at<T>(image, channel), job.map.channel_stride,
                             job.channels - channel, plan.taps(box, 0, 0), down, across);
  }

  /// Finds the best row and then searches only that, which takes one comparison a cell where
  /// following the best cell takes four. It finds no cell for a NaN.
  __device__ Reduction find_maxima(Interval down, Interval across) const {
    const int width = across.end - across.first;
    const auto* corner = shared.cells + ((down.first - top) * kHeldSide) + (across.first - left);
    const unsigned own = threadIdx.x % kBinThreads;
    Reduction bin;
    int rows[kOwnChannels] = {};
    for (int y = 0; y < down.end - down.first; ++y) {
      const auto* row = corner + (y * kHeldSide);
      Channels highest = row[0][own];
#pragma unroll 2
      for (int x = 1; x < width; ++x) {
        const Channels cell = row[x][own];
        for (int c = 0; c < kOwnChannels; ++c)
          highest.values[c] = max_or_nan(highest.values[c], cell.values[c]);
      }
      for (int c = 0; c < kOwnChannels; ++c) {
        if (highest.values[c] > bin.values[c]) rows[c] = y;
        bin.values[c] = max_or_nan(bin.values[c], highest.values[c]);
      }
    }
#pragma unroll 2
    for (int x = width - 1; x >= 0; --x) {
      for (int c = 0; c < kOwnChannels; ++c) {
        if (corner[(rows[c] * kHeldSide) + x][own].values[c] == bin.values[c])
          bin.cells[c] = job.cell_number(0, down.first + rows[c], across.first) + x;
      }
    }
    return bin;
  }
};

template <class T>
__global__ void __launch_bounds__(kTileThreads, 2)
    tiles_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<float> plan,
                 const RoiIndex::Boxes* boxes_of_image, const Divisor across, const Divisor down) {
  extern __shared__ Channels memory[];
  __shared__ int found;
  BlockState& shared = *reinterpret_cast<BlockState*>(memory);
  const int thread = static_cast<int>(threadIdx.x);
  unsigned number = blockIdx.x;
  const int left = across.split(number) * kTileSide;
  const int top = down.split(number) * kTileSide;
  const int channel = first_channel(kTileChannels) + (thread % kBinThreads * kOwnChannels);
  const MapTile<T> tile{job, plan, shared, static_cast<int>(number), top, left, channel};

  const RoiIndex::Boxes boxes = boxes_of_image[tile.image];
  tile.load();
  for (int first = job.boxes - boxes.from_first_to_end; first < boxes.end; first += kTileThreads) {
    if (thread == 0) found = 0;
    __syncthreads();
    if (first + thread < boxes.end && tile.may_own_bins_of(first + thread))
      shared.boxes[atomicAdd(&found, 1)] = first + thread;
    __syncthreads();
    for (int i = thread / kWarpLanes; i < found; i += kTileThreads / kWarpLanes)
      tile.write_own_bins(shared.boxes[i]);
    __syncthreads();
  }
}

template <class T>
void pool_tiles(CudaBackend& backend, const RoiJob& job) {
  const DeviceRoiTables<float> tables(backend, job, true);
  const int down = (job.cells[1] + kTileSide - 1) / kTileSide;
  const int across = (job.cells[2] + kTileSide - 1) / kTileSide;
  const dim3 grid =
      roi_grid(std::int64_t{job.images} * down * across, 1, job.channels, kTileChannels);
  const DeviceGuard guard(backend.device().index);
  check(cudaFuncSetAttribute(tiles_kernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sizeof(BlockState)),
        "roi_pool");
  backend.launch("roi_pool", tiles_kernel<T>, {grid, kTileThreads, sizeof(BlockState)}, job,
                 tables.plan, tables.index.boxes_of_image, Divisor(across), Divisor(down));
}

}  // namespace

bool suits_tiles(const CudaBackend& backend, const RoiJob& job) {
  // With fewer, reading the whole map costs more than it saves.
  constexpr double kLeastBinsPerCell = 0.15;
  // With more, there are too few tiles to keep a GPU busy for their time.
  constexpr double kMostBinsPerCell = 2;
  const double bins_per_cell =
      1.0 * job.boxes * job.bins[1] * job.bins[2] / job.images / job.cells[1] / job.cells[2];
  if (job.kind != RoiKind::kPool || job.rank != 2 || job.dtype == DType::kFloat64 ||
      job.channels < kTileChannels || std::max(job.bins[1], job.bins[2]) > kWarpLanes ||
      bins_per_cell < kLeastBinsPerCell || bins_per_cell > kMostBinsPerCell)
    return false;
  return backend.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) >
         static_cast<int>(sizeof(BlockState));
}

void pool_by_tiles(CudaBackend& backend, const RoiJob& job) {
  visit_elements(job, [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, double>) pool_tiles<T>(backend, job);
  });
}

}  // namespace voxaug::detail
