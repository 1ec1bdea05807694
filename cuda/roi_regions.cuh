// For kernels that go by parts of the map, and so must find the bins that belong to each part.

#pragma once

#include <cub/block/block_scan.cuh>

#include "arena.cuh"
#include "roi_tables.cuh"

namespace voxaug::detail {

/// Equal blocks of cells that cover every image.
class Regions {
 public:
  Regions(const RoiJob& job, const std::array<int, kRoiAxes>& sides)
      : sides_(sides), cells_(job.cells), images_(job.images) {
    for (int axis = 0; axis < kRoiAxes; ++axis) by_along_[axis] = Divisor(along(axis));
  }

  std::int64_t along(int axis) const { return ((cells_[axis] - 1) / sides_[axis]) + 1; }
  std::int64_t count() const { return images_ * along(0) * along(1) * along(2); }

  /// Region `number`, clipped to the map. For a number past `count()`, its image does not exist.
  __device__ CellBlock operator[](unsigned number) const {
    CellBlock region;
#pragma unroll
    for (int axis = kRoiAxes - 1; axis >= 0; --axis) {
      const int first = by_along_[axis].split(number) * sides_[axis];
      region.cells[axis] = {first, first + min(sides_[axis], cells_[axis] - first)};
    }
    region.image = static_cast<int>(number);
    return region;
  }

 private:
  std::array<int, kRoiAxes> sides_;
  std::array<int, kRoiAxes> cells_;
  int images_;
  std::array<Divisor, kRoiAxes> by_along_;
};

/// For each region, a list of the bins that concern it, in their order. All channels share it.
template <class Entry>
struct BinLists {
  struct alignas(16) List {
    Entry* entries;
    std::int64_t size;
  };

  List* of_region;
  Entry* all_entries;
};

inline constexpr int kListThreads = 512;

/// Builds the lists, with one block for each region. `Bins(job, plan, box, region)` has the `count`
/// of a box's entries, and writes each with `write_next`. `Bins::complete` may then finish them,
/// with one thread for each.
template <class Bins, class Real>
__global__ void __launch_bounds__(kListThreads)
    list_kernel(const __grid_constant__ RoiJob job, const __grid_constant__ RoiPlan<Real> plan,
                const __grid_constant__ RoiIndex index, const Regions regions,
                const BinLists<typename Bins::Entry> lists) {
  using Scan = cub::BlockScan<std::int64_t, kListThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan;
  __shared__ typename Bins::Entry* entries;
  const CellBlock region = regions[blockIdx.x];
  const Interval boxes = index.boxes(job, region.image);
  const auto first_box_of = [&](std::int64_t thread) {
    return static_cast<int>(boxes.first + (thread * (boxes.end - boxes.first) / kListThreads));
  };
  const Interval own{first_box_of(threadIdx.x), first_box_of(threadIdx.x + 1)};

  std::int64_t place = 0;
  std::int64_t size = 0;
  for (int box = own.first; box < own.end; ++box) place += Bins(job, plan, box, region).count;
  Scan(scan).ExclusiveSum(place, place, size);
  if (threadIdx.x == 0) {
    entries = lists.all_entries + atomicAdd(index.entries_taken, size);
    lists.of_region[blockIdx.x] = {entries, size};
  }
  __syncthreads();
  for (int box = own.first; box < own.end; ++box) {
    for (Bins bins(job, plan, box, region); bins.count > 0; --bins.count)
      bins.write_next(job, entries[place++]);
  }
  if constexpr (Bins::kNeedsCompleting) {
    __syncthreads();
    for (place = threadIdx.x; place < size; place += kListThreads)
      entries[place] = Bins::complete(entries[place], plan, region);
  }
}

/// Queues the making of a job's lists, and holds their scratch.
template <class Bins, class Real>
struct DeviceBinLists {
  DeviceBinLists(CudaBackend& backend, const RoiJob& job, const Regions& regions,
                 std::int64_t most_entries)
      : tables(backend, job, RoiIndex::Parts::kBoxes, [&](Arena& arena) {
          arena.take(lists.of_region, regions.count());
          arena.take(lists.all_entries, most_entries);
        }) {
    backend.launch("roi_plan", list_kernel<Bins, Real>,
                   {roi_grid(regions.count(), 1, 1, 1), kListThreads}, job, tables.plan,
                   tables.index, regions, lists);
  }

  BinLists<typename Bins::Entry> lists;
  DeviceRoiTables<Real> tables;
};

}  // namespace voxaug::detail
