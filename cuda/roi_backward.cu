// RoI align and pool, backward. A warp owns a patch of the map and adds the boxes to it in order,
// so there are no atomics, and the sums repeat bit for bit.

#include "quad.cuh"
#include "roi_tables.cuh"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

/// Eight floats fill a sector of memory.
constexpr int kPatchWidth = 8;

/// The patches that cover every slice of every image.
class Patches {
 public:
  Patches(const RoiJob& job, int height) : height_(height), slices_(job.cells[0]) {
    const int across = (job.cells[2] + kPatchWidth - 1) / kPatchWidth;
    const int down = (job.cells[1] + height - 1) / height;
    across_ = Divisor(across);
    down_ = Divisor(down);
    count_ = std::int64_t{job.images} * job.cells[0] * down * across;
  }

  std::int64_t count() const { return count_; }

  /// That of the calling warp. It may overhang the map, and its image may be past the last.
  __device__ CellBlock own() const {
    unsigned number = (blockIdx.x * (blockDim.x / kWarpLanes)) + (threadIdx.x / kWarpLanes);
    const int x = across_.split(number) * kPatchWidth;
    const int y = down_.split(number) * height_;
    const int z = slices_.split(number);
    return {.cells = {{{z, z + 1}, {y, y + height_}, {x, x + kPatchWidth}}},
            .image = static_cast<int>(number)};
  }

 private:
  int height_;
  Divisor across_;
  Divisor down_;
  Divisor slices_;
  std::int64_t count_;
};

/// Calls `visitor(box)` for the boxes that reach a patch, in order. The warp tests 32 at a time.
template <class Real, class Visitor>
__device__ __forceinline__ void for_each_box(const RoiJob& job, const RoiPlan<Real>& plan,
                                             const RoiIndex& index, const CellBlock& patch,
                                             const Visitor& visitor) {
  const RoiIndex::Boxes boxes = index.boxes_of_image[patch.image];
  const auto own_footprint = [&](int first) {
    const int box = first + static_cast<int>(threadIdx.x % kWarpLanes);
    return box < boxes.end ? plan.footprints[box] : CellBlock{};
  };
  int first = job.boxes - boxes.from_first_to_end;
  for (CellBlock footprint = own_footprint(first); first < boxes.end; first += kWarpLanes) {
    unsigned hits = __ballot_sync(kAllLanes, footprint.overlaps(patch));
    footprint = own_footprint(first + kWarpLanes);  // Arrives while the hits are visited.
    for (; hits != 0; hits &= hits - 1) visitor(first + __ffs(static_cast<int>(hits)) - 1);
  }
}

constexpr int kAlignThreads = 128;
constexpr int kAlignHeight = kWarpLanes / kPatchWidth;

/// A lane owns a cell, in several channels that share its weights.
template <class T, int kAlignChannels, class Real = RoiReal<T>>
__global__ void __launch_bounds__(kAlignThreads)
    align_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<Real> plan,
                 const __grid_constant__ RoiIndex index, const Patches patches) {
  const CellBlock patch = patches.own();
  const int channel = first_channel(kAlignChannels);
  const int live = job.channels - channel;
  if (patch.image >= job.images || live <= 0) return;
  const int lane = static_cast<int>(threadIdx.x % kWarpLanes);
  const int z = patch.cells[0].first;
  const int y = patch.cells[1].first + (lane / kPatchWidth);
  const int x = patch.cells[2].first + (lane % kPatchWidth);
  const bool on_map = y < job.cells[1] && x < job.cells[2];

  BinReduction<RoiKind::kAlign, Real, kAlignChannels> sums;
  for_each_box(job, plan, index, patch, [&](int box) {
    if (!on_map) return;
    const RoiIndex::Bins deep = index.bins(box, 0, z);
    const RoiIndex::Bins down = index.bins(box, 1, y);
    const RoiIndex::Bins across = index.bins(box, 2, x);
    const auto weight_in = [&](int axis, int bin, int cell) {
      const BinTaps<Real> taps = plan.taps(box, axis, bin);
      return taps.cells.contains(cell) ? taps.weights[cell] : Real{0};
    };
    for (int k = deep.first; k < deep.end; ++k) {
      const Real slice_weight = job.rank == 2 ? 1 : weight_in(0, k, z);
      for (int j = down.first; j < down.end; ++j) {
        const Real row_weight = slice_weight * weight_in(1, j, y);
        for (int i = across.first; i < across.end; ++i) {
          const Real weight = row_weight * weight_in(2, i, x);
          if (weight == 0) continue;
          const T* gradients = job.pooled.at<T>(box, channel, k, j, i);
          if (live >= kAlignChannels) {
            sums.take(gradients, job.pooled.channel_stride, kAlignChannels, weight);
          } else {
            sums.take(gradients, job.pooled.channel_stride, live, weight);
          }
        }
      }
    }
  });

  if (!on_map) return;
  T* target = job.map.at<T>(patch.image, channel, z, y, x);
  if (job.map.channel_stride == 1) {
#pragma unroll
    for (int c = 0; c < kAlignChannels; c += kQuad)
      store_quad(target + c, &sums.values[c], live - c);
  } else {
#pragma unroll
    for (int c = 0; c < kAlignChannels; ++c) {
      if (c < live) target[c * job.map.channel_stride] = convert<T>(sums.values[c]);
    }
  }
}

constexpr int kPoolWarps = 2;
constexpr int kPoolHeight = 8;
constexpr int kPoolCells = kPoolHeight * kPatchWidth;
/// Bins whose reads are in flight together.
constexpr int kPoolBatch = 6;

/// A lane owns a channel of the patch, in shared memory, and walks the bins that reach it.
template <class T, class Real = RoiReal<T>>
__global__ void __launch_bounds__(kPoolWarps* kWarpLanes)
    pool_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<Real> plan,
                const __grid_constant__ RoiIndex index, const Patches patches,
                const Divisor width) {
  __shared__ Real all_sums[kPoolWarps][kPoolCells][kWarpLanes + 1];
  const CellBlock patch = patches.own();
  const int channel = first_channel(kWarpLanes);
  const int live = min(job.channels - channel, kWarpLanes);
  if (patch.image >= job.images || live <= 0) return;
  const int lane = static_cast<int>(threadIdx.x % kWarpLanes);
  auto& sums = all_sums[threadIdx.x / kWarpLanes];
  for (auto& cell : sums) cell[lane] = 0;

  const int z = patch.cells[0].first;
  const int top = patch.cells[1].first;
  const int left = patch.cells[2].first;
  const unsigned rows = min(kPoolHeight, job.cells[1] - top);
  const unsigned columns = min(kPatchWidth, job.cells[2] - left);
  const unsigned corner = job.cell_number(z, top, left);
  // Where in the patch a cell of the map lies, or -1. Earlier cells wrap around to far rows.
  const auto place_of = [&](int cell) {
    unsigned row = static_cast<unsigned>(cell) - corner;
    const unsigned column = width.split(row);
    return row < rows && column < columns ? static_cast<int>((row * kPatchWidth) + column) : -1;
  };

  for_each_box(job, plan, index, patch, [&](int box) {
    if (lane >= live) return;
    const auto bins_along = [&](int axis) {
      const Interval cells = plan.footprints[box].cells[axis] & patch.cells[axis];
      return Interval{index.bins(box, axis, cells.first).first,
                      index.bins(box, axis, cells.end - 1).end};
    };
    const Interval deep = bins_along(0);
    const Interval down = bins_along(1);
    const Interval across = bins_along(2);
    if (down.empty() || across.empty()) return;
    for (int k = deep.first, j = down.first, i = across.first; k < deep.end;) {
      int winners[kPoolBatch];
      T gradients[kPoolBatch];
#pragma unroll
      for (int n = 0; n < kPoolBatch; ++n) {
        const bool exists = k < deep.end;
        winners[n] = exists ? *job.argmax.at<std::int32_t>(box, channel + lane, k, j, i) : -1;
        gradients[n] = exists ? *job.pooled.at<T>(box, channel + lane, k, j, i) : T{};
        if (++i == across.end) i = across.first, ++j;
        if (j == down.end) j = down.first, ++k;
      }
#pragma unroll
      for (int n = 0; n < kPoolBatch; ++n) {
        const int place = place_of(winners[n]);
        if (place >= 0) sums[place][lane] += convert<Real>(gradients[n]);
      }
    }
  });
  __syncwarp();

  // The lanes now run along whichever lies closer in the map: channels or cells.
  const bool across_channels = job.map.channel_stride == 1;
  T* target = job.map.at<T>(patch.image, channel, z, top, left);
#pragma unroll 4
  for (unsigned n = lane; n < kPoolCells * kWarpLanes; n += kWarpLanes) {
    const int c = static_cast<int>(across_channels ? n % kWarpLanes : n / kPoolCells);
    const unsigned place = across_channels ? n / kWarpLanes : n % kPoolCells;
    const unsigned row = place / kPatchWidth;
    const unsigned column = place % kPatchWidth;
    if (c >= live || row >= rows || column >= columns) continue;
    target[(c * job.map.channel_stride) + (row * job.map.strides[1]) +
           (column * job.map.strides[2])] = convert<T>(sums[place][c]);
  }
}

template <class T, int kAlignChannels>
void align(CudaBackend& backend, const RoiJob& job, const DeviceRoiTables<RoiReal<T>>& tables) {
  const Patches patches(job, kAlignHeight);
  const dim3 grid =
      roi_grid(patches.count(), kAlignThreads / kWarpLanes, job.channels, kAlignChannels);
  backend.launch("roi_align_backward", align_kernel<T, kAlignChannels>, {grid, kAlignThreads}, job,
                 tables.plan, tables.index, patches);
}

template <class T>
void backward(CudaBackend& backend, const RoiJob& job) {
  const DeviceRoiTables<RoiReal<T>> tables(backend, job, true);
  if (job.kind == RoiKind::kAlign) {
    align<T, 128 / sizeof(RoiReal<T>)>(backend, job, tables);
  } else {
    const Patches patches(job, kPoolHeight);
    const dim3 grid = roi_grid(patches.count(), kPoolWarps, job.channels, kWarpLanes);
    backend.launch("roi_pool_backward", pool_kernel<T>, {grid, kPoolWarps * kWarpLanes}, job,
                   tables.plan, tables.index, patches, Divisor(job.cells[2]));
  }
}

}  // namespace

void RoiBackwardJob::run(CudaBackend& backend, std::span<const RoiBackwardJob> jobs) {
  for (const RoiJob& job : jobs) {
    visit_elements(job, [&]<class T>(T) { backward<T>(backend, job); });
  }
}

}  // namespace voxaug::detail
