// RoI align and pool, forward, box by box.

#include "roi_tables.cuh"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarpLanes;

/// Splits the index of a thread or warp into a position along x, a row of bins and a box.
struct BinSplitter {
  Divisor across;
  Divisor height;
  Divisor depth;

  struct Place {
    int x;
    int y;
    int z;
    int box;
  };

  BinSplitter(const RoiJob& job, int places_across)
      : across(places_across), height(job.bins[1]), depth(job.bins[0]) {}

  __device__ Place operator()(unsigned number) const {
    const int x = across.split(number);
    const int y = height.split(number);
    const int z = depth.split(number);
    return {x, y, z, static_cast<int>(number)};
  }
};

/// For any strides. A bin has `1 << spread` threads, which read neighbouring channels together.
template <RoiKind kKind, class T, int kChannels, class Real = RoiReal<T>>
__global__ void __launch_bounds__(kThreads)
    bins_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<Real> plan,
                const BinSplitter split, const int spread) {
  const int step = 1 << spread;
  const auto [x, y, z, box] = split((blockIdx.x * (kThreads >> spread)) + (threadIdx.x >> spread));
  const int channel = first_channel(kChannels * step) + static_cast<int>(threadIdx.x & (step - 1));
  if (box >= job.boxes || channel >= job.channels) return;
  const int live = (job.channels - channel + step - 1) >> spread;

  const int image = plan.footprints[box].image;
  const std::array taps{plan.taps(box, 0, z), plan.taps(box, 1, y), plan.taps(box, 2, x)};
  const auto bin = BinReduction<kKind, Real, kChannels>::of_bin(job, job.map.at<T>(image, channel),
                                                                job.map.channel_stride * step, live,
                                                                taps[0], taps[1], taps[2]);
  bin.template write<T>(job, live, image < 0, box, channel, z, y, x, step);
}

constexpr int kWarpBins = 8;

/// The cells that any of a warp's bins reads.
__device__ Interval hull_of_bins(Interval cells) {
#pragma unroll
  for (int distance = 1; distance < kWarpBins; distance *= 2) {
    cells = cells | Interval{__shfl_xor_sync(kAllLanes, cells.first, distance),
                             __shfl_xor_sync(kAllLanes, cells.end, distance)};
  }
  return cells;
}

/// For contiguous rows. A warp takes eight bins of a row. Its lanes first go down 32 columns,
/// which they read together, and then across them, each for one bin in a few channels.
template <RoiKind kKind, class T, int kChannels, class Real = RoiReal<T>>
__global__ void __launch_bounds__(kThreads)
    rows_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<Real> plan,
                const BinSplitter split) {
  constexpr int kLaneChannels = kChannels * kWarpBins / kWarpLanes;
  using Columns = BinReduction<kKind, Real, kChannels>;
  using Bins = BinReduction<kKind, Real, kLaneChannels>;
  __shared__ Real values[kWarps][kChannels][kWarpLanes + 1];
  __shared__ int cells[Bins::kPools ? kWarps : 1][Bins::kPools ? kChannels : 1][kWarpLanes + 1];

  const int warp = static_cast<int>(threadIdx.x / kWarpLanes);
  const int lane = static_cast<int>(threadIdx.x % kWarpLanes);
  const auto [run, y, z, box] = split((blockIdx.x * kWarps) + warp);
  const int channel = first_channel(kChannels);
  const int live = job.channels - channel;
  if (box >= job.boxes || live <= 0) return;
  const int x = (run * kWarpBins) + (lane % kWarpBins);
  const int own_channel = lane / kWarpBins * kLaneChannels;

  const int image = plan.footprints[box].image;
  const BinTaps<Real> deep = plan.taps(box, 0, z);
  const BinTaps<Real> down = plan.taps(box, 1, y);
  const BinTaps<Real> across = x < job.bins[2] ? plan.taps(box, 2, x) : BinTaps<Real>{};
  const Interval hull = hull_of_bins(across.cells);
  const T* map = job.map.at<T>(image, channel);

  Bins bins;
  for (int first = hull.first; first < hull.end; first += kWarpLanes) {
    if (first + lane < hull.end) {
      const auto reduce = [&](int lanes) {
        return Columns::of_column(job, map, job.map.channel_stride, lanes, deep, down,
                                  first + lane);
      };
      const Columns column = live >= kChannels ? reduce(kChannels) : reduce(live);
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        values[warp][c][lane] = column.values[c];
        if constexpr (Bins::kPools) cells[warp][c][lane] = column.cells[c];
      }
    }
    __syncwarp();
    const Interval ready = across.cells & Interval{first, first + kWarpLanes};
    for (int i = ready.first; i < ready.end; ++i) {
      const Real weight = Bins::weight_of(across, i);
      if (weight == 0) continue;
#pragma unroll
      for (int c = 0; c < kLaneChannels; ++c) {
        int cell = 0;
        if constexpr (Bins::kPools) cell = cells[warp][own_channel + c][i - first];
        bins.merge(c, values[warp][own_channel + c][i - first], weight, cell);
      }
    }
    __syncwarp();
  }
  if (x < job.bins[2])
    bins.template write<T>(job, live - own_channel, image < 0, box, channel + own_channel, z, y, x);
}

template <RoiKind kKind, class T, int kChannels>
void by_rows(CudaBackend& backend, const RoiJob& job, const RoiPlan<RoiReal<T>>& plan) {
  const int runs = (job.bins[2] + kWarpBins - 1) / kWarpBins;
  const std::int64_t warps = std::int64_t{job.boxes} * job.bins[0] * job.bins[1] * runs;
  backend.launch("roi_forward", rows_kernel<kKind, T, kChannels>,
                 {roi_grid(warps, kWarps, job.channels, kChannels), kThreads}, job, plan,
                 BinSplitter(job, runs));
}

template <RoiKind kKind, class T, int kChannels>
void by_bins(CudaBackend& backend, const RoiJob& job, const RoiPlan<RoiReal<T>>& plan) {
  int spread = 0;
  while (job.map.channel_stride == 1 && (1 << spread) < kWarpLanes &&
         (kChannels << spread) < job.channels)
    ++spread;
  const std::int64_t bins = std::int64_t{job.boxes} * job.bins[0] * job.bins[1] * job.bins[2];
  backend.launch("roi_forward", bins_kernel<kKind, T, kChannels>,
                 {roi_grid(bins, kThreads >> spread, job.channels, kChannels << spread), kThreads},
                 job, plan, BinSplitter(job, job.bins[2]), spread);
}

template <RoiKind kKind, class T>
void forward(CudaBackend& backend, const RoiJob& job) {
  const DeviceRoiTables<RoiReal<T>> tables(backend, job, RoiIndex::Parts::kNone);
  // With one sample a bin, most of the columns that a row kernel reads would go unused.
  if (job.map.strides[2] == 1 && job.sampling_ratio != 1) {
    by_rows<kKind, T, 64 / sizeof(RoiReal<T>)>(backend, job, tables.plan);
  } else {
    by_bins<kKind, T, 4>(backend, job, tables.plan);
  }
}

}  // namespace

void RoiJob::run(CudaBackend& backend, std::span<const RoiJob> jobs) {
  for (const RoiJob& job : jobs) {
    if (suits_tiles(backend, job)) {
      forward_by_tiles(backend, job);
      continue;
    }
    visit_elements(job, [&]<class T>(T) {
      job.kind == RoiKind::kPool ? forward<RoiKind::kPool, T>(backend, job)
                                 : forward<RoiKind::kAlign, T>(backend, job);
    });
  }
}

}  // namespace voxaug::detail
