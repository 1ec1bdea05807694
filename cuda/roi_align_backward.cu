// RoI align, backward. A warp owns a patch of the map and adds the boxes to it in order,
// so there are no atomics, and the sums repeat bit for bit.

#include "quad.cuh"
#include "roi_regions.cuh"
#include "voxaug/kernels/roi_reduce.h"

namespace voxaug::detail {
namespace {

/// Eight floats fill a sector of memory.
constexpr int kPatchWidth = 8;

/// Calls `visitor(box)` for the boxes that reach a patch, in order. The warp tests 32 at a time.
template <class Real, class Visitor>
__device__ __forceinline__ void for_each_box(const RoiJob& job, const RoiPlan<Real>& plan,
                                             const RoiIndex& index, const CellBlock& patch,
                                             const Visitor& visitor) {
  const Interval boxes = index.boxes(job, patch.image);
  const auto own_footprint = [&](int first) {
    const int box = first + static_cast<int>(threadIdx.x % kWarpLanes);
    return box < boxes.end ? plan.footprints[box] : CellBlock{};
  };
  int first = boxes.first;
  for (CellBlock footprint = own_footprint(first); first < boxes.end; first += kWarpLanes) {
    unsigned hits = __ballot_sync(kAllLanes, footprint.overlaps(patch));
    footprint = own_footprint(first + kWarpLanes);  // Arrives while the hits are visited.
    for (; hits != 0; hits &= hits - 1) visitor(first + __ffs(static_cast<int>(hits)) - 1);
  }
}

constexpr int kAlignThreads = 128;
constexpr int kAlignWarps = kAlignThreads / kWarpLanes;
constexpr int kAlignHeight = kWarpLanes / kPatchWidth;

/// A lane owns a cell, in several channels that share its weights.
template <class T, int kAlignChannels, class Real = RoiReal<T>>
__global__ void __launch_bounds__(kAlignThreads)
    align_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<Real> plan,
                 const __grid_constant__ RoiIndex index, const Regions patches) {
  const CellBlock patch = patches[(blockIdx.x * kAlignWarps) + (threadIdx.x / kWarpLanes)];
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

template <class T>
void align_backward(CudaBackend& backend, const RoiJob& job) {
  constexpr int kChannels = 128 / sizeof(RoiReal<T>);
  const DeviceRoiTables<RoiReal<T>> tables(backend, job, RoiIndex::Parts::kBoxesAndBins);
  const Regions patches(job, {1, kAlignHeight, kPatchWidth});
  backend.launch("roi_align_backward", align_kernel<T, kChannels>,
                 {roi_grid(patches.count(), kAlignWarps, job.channels, kChannels), kAlignThreads},
                 job, tables.plan, tables.index, patches);
}

}  // namespace

void RoiBackwardJob::run(CudaBackend& backend, std::span<const RoiBackwardJob> jobs) {
  for (const RoiJob& job : jobs) {
    if (job.kind == RoiKind::kPool) {
      pool_backward(backend, job);
    } else {
      visit_elements(job, [&]<class T>(T) { align_backward<T>(backend, job); });
    }
  }
}

}  // namespace voxaug::detail
