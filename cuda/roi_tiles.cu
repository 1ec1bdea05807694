// RoI pool and align, forward, for 2D maps that the boxes cover many times over. Box by box, the
// bandwidth of the second-level cache is the limit. Here a block reads a tile of the map into
// shared memory once, and computes all the bins that begin in it.

#include "quad.cuh"
#include "roi_tile_bins.cuh"
#include "voxaug/kernels/opaque_pointer.h"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

constexpr int kTileThreads = 512;
/// A thread takes as many channels of a bin as one read of shared memory gives.
constexpr int kOwnChannels = kQuad;
constexpr int kBinThreads = 4;
constexpr int kTileChannels = kOwnChannels * kBinThreads;

struct alignas(16) Channels {
  float values[kOwnChannels];
};

struct TileMemory {
  /// The two extra cells put the threads of a bin on different banks.
  Channels cells[kBinThreads][(kHeldRows * kHeldColumns) + 2];
  int taken;
  int has_nan;
};

/// Updates the maximum and its position. Two select instructions would compete with the comparison
/// for one pipeline, so this uses predicated additions of -0, which run on another.
__device__ __forceinline__ void keep_if_greater(float value, float place, float& best,
                                                float& best_place) {
  asm("{ .reg .pred p; setp.gt.f32 p, %2, %0;"
      "@p add.rn.f32 %0, %2, 0f80000000; @p fma.rn.f32 %1, %1, 0f00000000, %3; }"
      : "+f"(best), "+f"(best_place)
      : "f"(value), "f"(place));
}

/// A record that is read 16 bytes at a time, and taken apart only when it is needed.
template <class Record>
struct Words {
  uint4 words[sizeof(Record) / sizeof(uint4)];

  __device__ explicit Words(const Record& record) {
#pragma unroll
    for (int i = 0; i < sizeof(Record) / sizeof(uint4); ++i)
      words[i] = __ldg(reinterpret_cast<const uint4*>(&record) + i);
  }
  __device__ Record value() const {
    Record record;
    memcpy(&record, words, sizeof record);
    return record;
  }
};

/// One thread's view of its block's tile.
template <RoiKind kKind, class T>
struct MapTile {
  using Reduction = BinReduction<kKind, float, kOwnChannels>;

  const RoiJob& job;
  const RoiPlan<float>& plan;
  TileMemory& shared;
  CellBlock tile;
  int first_channel;

  /// Which four channels of its bins this thread computes.
  static __device__ int own_group() { return static_cast<int>(threadIdx.x % kBinThreads); }

  /// A thread copies squares of four channels by four columns.
  __device__ void load() const {
    constexpr int kRowQuads = kHeldColumns / kQuad;
    constexpr int kRowsAtOnce = kTileThreads / kBinThreads / kRowQuads;
    // Four neighbouring threads read along a row, and the next four do so in other channels.
    const unsigned square = (threadIdx.x / (4 * kBinThreads) * 4) + (threadIdx.x % 4);
    const int group = static_cast<int>(threadIdx.x / 4 % kBinThreads);
    const int channel = first_channel + (group * kOwnChannels);
    const auto top = static_cast<int>(square / kRowQuads);
    const auto left = static_cast<int>(square % kRowQuads) * kQuad;
    const int rows = min(kHeldRows, job.cells[1] - tile.cells[1].first);
    const int columns = job.cells[2] - tile.cells[2].first - left;
    const int channels = job.channels - channel;
    if (top >= kRowsAtOnce || columns <= 0 || channels <= 0) return;

    const RoiArray& map = job.map;
    const T* source = opaque_pointer(
        map.at<T>(tile.image, channel, 0, tile.cells[1].first + top, tile.cells[2].first + left));
    bool has_nan = false;
    // `read(square)` gives a function of the channel and the column.
    const auto copy = [&]<int kAtOnce>(const auto& read) {
#pragma unroll 1
      for (int first = top; first < rows; first += kAtOnce * kRowsAtOnce) {
        decltype(read(source)) squares[kAtOnce];
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n, source += kRowsAtOnce * map.strides[1]) {
          if (first + (n * kRowsAtOnce) < rows) squares[n] = read(source);
        }
#pragma unroll
        for (int n = 0; n < kAtOnce * kQuad; ++n) {
          const int y = first + (n / kQuad * kRowsAtOnce);
          if (y >= rows) break;
          Channels cell;
          for (int c = 0; c < kOwnChannels; ++c) {
            cell.values[c] = convert<float>(squares[n / kQuad](c, n % kQuad));
            has_nan |= isnan(cell.values[c]);
          }
          shared.cells[group][(y * kHeldColumns) + left + (n % kQuad)] = cell;
        }
      }
    };
    const auto has_quads = [&](std::int64_t inner_stride, std::int64_t outer_stride) {
      return inner_stride == 1 && (outer_stride | map.strides[1]) % kQuad == 0 &&
             Quad<T>::fits(source, min(columns, channels));
    };
    if (has_quads(map.strides[2], map.channel_stride)) {
      copy.template operator()<2>(
          [&](const T* at) { return Square<false>::of_quads(at, map.channel_stride); });
    } else if (has_quads(map.channel_stride, map.strides[2])) {
      copy.template operator()<2>(
          [&](const T* at) { return Square<true>::of_quads(at, map.strides[2]); });
    } else {
      copy.template operator()<1>([&](const T* at) {
        Square<false> square{};
#pragma unroll
        for (int c = 0; c < kOwnChannels; ++c) {
          if (c < channels)
            load_quad(at + (c * map.channel_stride), map.strides[2], square.quads[c].element,
                      columns);
        }
        return square;
      });
    }
    if (Reduction::kPools && has_nan) atomicOr(&shared.has_nan, 1);
  }

  template <bool kChannelsLast>
  struct Square {
    Quad<T> quads[kQuad];

    static __device__ Square of_quads(const T* first, std::int64_t stride) {
      Square square;
      for (int i = 0; i < kQuad; ++i)
        square.quads[i] = *reinterpret_cast<const Quad<T>*>(first + (i * stride));
      return square;
    }
    __device__ T operator()(int channel, int column) const {
      return kChannelsLast ? quads[column].element[channel] : quads[channel].element[column];
    }
  };

  __device__ __forceinline__ void write(const TileBin<kKind>& bin) const {
    const int channel = first_channel + (own_group() * kOwnChannels);
    const int live = job.channels - channel;
    if (live <= 0) return;
    Reduction result;
    bool refused = false;
    if (bin.height == 0 || (Reduction::kPools && shared.has_nan != 0)) {
      refused = plan.footprints[bin.box].image < 0;
      result = Reduction::of_bin(job, job.map.at<T>(tile.image, channel), job.map.channel_stride,
                                 live, plan.taps(bin.box, 0, 0), plan.taps(bin.box, 1, bin.y),
                                 plan.taps(bin.box, 2, bin.x));
    } else {
      result = reduce(bin);
    }
    result.template write<T>(job, live, refused, bin.box, channel, 0, bin.y, bin.x);
  }

  /// For a tile without NaN.
  __device__ Reduction reduce(const TileBin<RoiKind::kPool>& bin) const {
    Reduction result;
    // Places in the copy, which are floats for the sake of `keep_if_greater`.
    float row_place = bin.corner;
    float best_places[kOwnChannels] = {row_place, row_place, row_place, row_place};
    const Channels* row = &shared.cells[own_group()][bin.corner];
#pragma unroll 1
    for (int y = 0; y < bin.height; ++y, row += kHeldColumns, row_place += kHeldColumns) {
      Channels cells[2] = {row[0]};  // Each is read a turn ahead.
#pragma unroll
      for (int x = 0; x < kWidestHeldBin; ++x) {
        const bool is_last = x + 1 == bin.width;
        if (!is_last) cells[(x + 1) % 2] = row[x + 1];
        const Channels& cell = cells[x % 2];
        for (int c = 0; c < kOwnChannels; ++c)
          keep_if_greater(cell.values[c], row_place + x, result.values[c], best_places[c]);
        if (is_last) break;
      }
    }
    for (int c = 0; c < kOwnChannels; ++c) {
      const auto place = static_cast<unsigned>(best_places[c]);
      result.cells[c] = job.cell_number(0, tile.cells[1].first + (place / kHeldColumns),
                                        tile.cells[2].first + (place % kHeldColumns));
    }
    return result;
  }

  __device__ Reduction reduce(const TileBin<RoiKind::kAlign>& bin) const {
    const Channels* corner = &shared.cells[own_group()][bin.corner];
    Reduction result;
#pragma unroll
    for (int n = 0; n < 16; ++n) {
      const float weight = bin.weights[0][n / 4] * bin.weights[1][n % 4];
      if (weight == 0) continue;
      const Channels cell =
          corner[(sampled_cell(n / 4, bin.height) * kHeldColumns) + sampled_cell(n % 4, bin.width)];
      result.take(cell.values, 1, kOwnChannels, weight);
    }
    return result;
  }
};

template <RoiKind kKind, class T>
__global__ void __launch_bounds__(kTileThreads, 2)
    tiles_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<float> plan,
                 const Regions tiles, const BinLists<TileBin<kKind>> lists) {
  constexpr int kWarpBins = kWarpLanes / kBinThreads;
  extern __shared__ Channels memory[];
  TileMemory& shared = *reinterpret_cast<TileMemory*>(memory);
  const MapTile<kKind, T> tile{job, plan, shared, tiles[blockIdx.x], first_channel(kTileChannels)};
  constexpr int kBinsAtOnce = kTileThreads / kBinThreads;
  const auto list = lists.of_region[blockIdx.x];
  const auto size = static_cast<int>(list.size);
  if (size == 0) return;
  if (threadIdx.x == 0) shared.taken = kBinsAtOnce, shared.has_nan = 0;
  __syncthreads();
  tile.load();
  const auto* bins = opaque_pointer(list.entries);
  const int lane = static_cast<int>(threadIdx.x % kWarpLanes);
  int own = static_cast<int>(threadIdx.x / kBinThreads);
  Words<TileBin<kKind>> next(bins[min(own, size - 1)]);
  __syncthreads();
  while (own - (lane / kBinThreads) < size) {
    const TileBin<kKind> bin = next.value();
    const bool exists = own < size;
    if constexpr (kKind == RoiKind::kPool) {
      // Pooling's bins differ much in size, so each warp takes more as it goes.
      if (lane == 0) own = atomicAdd(&shared.taken, kWarpBins);
      own = __shfl_sync(kAllLanes, own, 0) + (lane / kBinThreads);
    } else {
      own += kBinsAtOnce;
    }
    next = Words(bins[min(own, size - 1)]);
    if (exists) tile.write(bin);
  }
}

template <RoiKind kKind, class T>
void launch_tiles(CudaBackend& backend, const RoiJob& job) {
  const Regions tiles(job, kTileSides<kKind>);
  const DeviceBinLists<TileBins<kKind>, float> made(
      backend, job, tiles, std::int64_t{job.boxes} * job.bins[1] * job.bins[2]);
  const DeviceGuard guard(backend.device().index);
  check(cudaFuncSetAttribute(tiles_kernel<kKind, T>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sizeof(TileMemory)),
        "roi_forward");
  backend.launch(
      "roi_forward", tiles_kernel<kKind, T>,
      {roi_grid(tiles.count(), 1, job.channels, kTileChannels), kTileThreads, sizeof(TileMemory)},
      job, made.tables.plan, tiles, made.lists);
}

}  // namespace

bool suits_tiles(const CudaBackend& backend, const RoiJob& job) {
  // With fewer bins for each cell, reading the whole map costs more than it saves.
  constexpr double kLeastBinsPerCell = 0.15;
  // With more bins for each cell, there are too few tiles to keep the whole GPU busy.
  constexpr double kMostBinsPerCell = 2;
  const double bins_per_cell =
      1.0 * job.boxes * job.bins[1] * job.bins[2] / job.images / job.cells[1] / job.cells[2];
  if ((job.kind == RoiKind::kAlign && (job.sampling_ratio != 2 || job.map.strides[2] != 1)) ||
      job.rank != 2 || job.dtype == DType::kFloat64 || job.channels < kTileChannels ||
      std::max(job.bins[1], job.bins[2]) > kWarpLanes || bins_per_cell < kLeastBinsPerCell ||
      bins_per_cell > kMostBinsPerCell)
    return false;
  return backend.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) >=
         static_cast<int>(sizeof(TileMemory));
}

void forward_by_tiles(CudaBackend& backend, const RoiJob& job) {
  visit_elements(job, [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, double>) {
      job.kind == RoiKind::kPool ? launch_tiles<RoiKind::kPool, T>(backend, job)
                                 : launch_tiles<RoiKind::kAlign, T>(backend, job);
    }
  });
}

}  // namespace voxaug::detail
