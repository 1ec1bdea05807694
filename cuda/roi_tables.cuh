#pragma once

#include <functional>

#include "arena.cuh"
#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/roi_plan.h"

namespace voxaug::detail {

/// The inverse of a `RoiPlan`: from the map to the boxes, for kernels that work on parts of the
/// map.
struct RoiIndex {
  enum class Parts : std::uint8_t { kNone, kBoxes, kBoxesAndBins };

  struct alignas(4) Bins {
    std::uint16_t first;
    std::uint16_t end;
  };

  /// The range of box indices that holds an image's boxes. The start is counted from the last box,
  /// so an atomic maximum from zero finds both ends. A refused box counts for the first image.
  struct Boxes {
    int from_first_to_end;
    int end;
  };

  Boxes* boxes_of_image = nullptr;
  /// The number of `BinLists` entries allocated so far. It starts at zero.
  unsigned long long* entries_taken = nullptr;
  Bins* all_bins = nullptr;
  /// Where each axis starts among a box's entries. The last is their number.
  std::array<std::int64_t, kRoiAxes + 1> first_cell{};

  /// The range that holds an image's boxes. It may hold boxes of other images too.
  __device__ Interval boxes(const RoiJob& job, int image) const {
    return {job.boxes - boxes_of_image[image].from_first_to_end, boxes_of_image[image].end};
  }

  /// The bins of a box that read a cell, along one axis.
  __device__ Bins& bins(int box, int axis, int cell) const {
    return all_bins[(box * first_cell[kRoiAxes]) + first_cell[axis] + cell];
  }
};

/// Queues the filling in of a job's plan, and holds its scratch.
template <class Real>
struct DeviceRoiTables {
  /// `take_more` adds the caller's arrays to the one allocation.
  DeviceRoiTables(CudaBackend& backend, const RoiJob& job, RoiIndex::Parts parts,
                  const std::function<void(Arena&)>& take_more = {});

  RoiPlan<Real> plan;
  RoiIndex index;
  Tensor memory;
};

/// Whether `forward_by_tiles` can do the job, and does it sooner than box by box.
bool suits_tiles(const CudaBackend& backend, const RoiJob& job);
void forward_by_tiles(CudaBackend& backend, const RoiJob& job);

void pool_backward(CudaBackend& backend, const RoiJob& job);

/// The blocks of a launch: `items` along x, and groups of channels along y and z. Channels change
/// slowest, so that the few in use stay in the cache while every box reads them.
inline dim3 roi_grid(std::int64_t items, int items_per_block, int channels,
                     int channels_per_block) {
  constexpr unsigned kMostRows = 65535;
  if (items > INT32_MAX) fail(ErrorKind::kMemory, "an array is too large for the GPU's grid");
  const unsigned groups = (channels + channels_per_block - 1) / channels_per_block;
  const unsigned layers = (groups + kMostRows - 1) / kMostRows;
  return {static_cast<unsigned>((items + items_per_block - 1) / items_per_block),
          (groups + layers - 1) / layers, layers};
}

/// The first channel of this block. It may be past the last.
__device__ inline int first_channel(int channels_per_block) {
  const std::int64_t group = (blockIdx.z * gridDim.y) + blockIdx.y;
  return static_cast<int>(std::min(group * channels_per_block, std::int64_t{kMaxAxisLength}));
}

}  // namespace voxaug::detail
