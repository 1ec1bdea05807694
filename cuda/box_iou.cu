#include <algorithm>

#include "voxaug/cuda/cuda_backend.cuh"
#include "voxaug/kernels/box.h"

namespace voxaug::detail {
namespace {

constexpr int kTileRows = 32;
constexpr int kTileColumns = 128;
constexpr std::int64_t kMostIouBlocks = 1 << 20;

/// How the output divides into tiles.
struct Tiles {
  int across;
  int down;
  std::int64_t count;
};

/// A block holds a tile's rows in shared memory, and each thread one of its columns.
template <class BoxT>
__global__ void __launch_bounds__(kTileColumns)
    box_iou_kernel(const __grid_constant__ BoxIouJob job, Tiles tiles) {
  __shared__ BoxT rows[kTileRows];
  const int thread = threadIdx.x;
  for (std::int64_t tile = blockIdx.x; tile < tiles.count; tile += gridDim.x) {
    const std::int64_t band = tile / tiles.across;
    const std::int64_t image = band / tiles.down;
    const int first_row = static_cast<int>(band % tiles.down) * kTileRows;
    const int height = min(kTileRows, job.rows.count - first_row);
    const int column = (static_cast<int>(tile % tiles.across) * kTileColumns) + thread;

    if (thread < height) {
      rows[thread] =
          job.rows.read<BoxT>(first_row + thread, job.format, image * job.rows_image_stride);
    }
    __syncthreads();
    if (column < job.columns.count) {
      const auto box = job.columns.read<BoxT>(column, job.format, image * job.columns_image_stride);
      std::int64_t slot = (((image * job.rows.count) + first_row) * job.columns.count) + column;
      for (int row = 0; row < height; ++row, slot += job.columns.count) {
        const auto iou = iou_or_nan(rows[row], box);
        if (job.output_is_double) {
          static_cast<double*>(job.output)[slot] = iou;
        } else {
          static_cast<float*>(job.output)[slot] = static_cast<float>(iou);
        }
      }
    }
    __syncthreads();
  }
}

}  // namespace

void BoxIouJob::run(CudaBackend& backend, std::span<const BoxIouJob> jobs) {
  for (const BoxIouJob& job : jobs) {
    Tiles tiles{.across = (job.columns.count + kTileColumns - 1) / kTileColumns,
                .down = (job.rows.count + kTileRows - 1) / kTileRows};
    tiles.count = job.images * tiles.down * tiles.across;
    const auto blocks = static_cast<unsigned>(std::min(tiles.count, kMostIouBlocks));
    job.type.visit([&]<class BoxT>(BoxT) {
      backend.launch("box_iou", box_iou_kernel<BoxT>, {blocks, kTileColumns}, job, tiles);
    });
  }
}

}  // namespace voxaug::detail
