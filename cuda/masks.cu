#include "job_table.cuh"
#include "mask_upload.cuh"
#include "quad.cuh"

namespace voxaug::detail {
namespace {

/// Takes the number of a thread apart: into a piece of a row, the row, and the mask.
struct RowSplitter {
  Divisor pieces;
  Divisor height;
  Divisor depth;

  struct Place {
    int piece;
    int y;
    int z;
    unsigned mask;
  };

  RowSplitter() = default;
  RowSplitter(const MaskShape& shape, int row_pieces)
      : pieces(row_pieces), height(shape[2]), depth(shape[1]) {}

  __device__ Place operator()(unsigned number) const {
    const int piece = pieces.split(number);
    const int y = height.split(number);
    const int z = depth.split(number);
    return {piece, y, z, number};
  }
};

std::int64_t threads_for(const MaskShape& shape, int row_pieces) {
  return std::int64_t{shape[0]} * shape[1] * shape[2] * row_pieces;
}

struct ExpandSlot {
  ExpandMaskJob job;
  RowSplitter split;
};

using ExpandTable = JobTable<ExpandSlot, 64>;

/// A thread writes the same quad of this many rows, which spreads the cost of finding them.
constexpr int kMaskRows = 4;

template <class Lane>
__device__ __forceinline__ void expand_quads(const ExpandMaskJob& job, int mask, int z, int top,
                                             int x) {
  Lane values[kMaskRows][kQuad] = {};
#pragma unroll
  for (int row = 0; row < kMaskRows; ++row) {
    const int stored = job.stored_in_row(mask, z, top + row) - x;
    job.source.read_row<Lane>(mask, z, top + row, x, [&](auto value) {
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        if (i < stored) values[row][i] = value(i);
      }
    });
  }
  const int count = job.size[3] - x;
  visit_dtype(job.dtype, [&]<class T>(T) {
#pragma unroll
    for (int row = 0; row < kMaskRows; ++row) {
      if (top + row >= job.size[2]) break;
      T* to = static_cast<T*>(job.output) + offset_of(job.strides, mask, z, top + row, x);
      if (job.strides[3] == 1) {
        store_quad(to, values[row], count);
        continue;
      }
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        if (i < count) to[i * job.strides[3]] = convert<T>(values[row][i]);
      }
    }
  });
}

__global__ void __launch_bounds__(kBlockThreads)
    expand_kernel(const __grid_constant__ ExpandTable table) {
  const auto share = table.share();
  const ExpandMaskJob& job = share.job.job;
  const RowSplitter::Place place = share.job.split((share.block * kBlockThreads) + threadIdx.x);
  if (place.mask >= job.size[0]) return;
  job.source.visit_lane([&]<class Lane>(Lane) {
    expand_quads<Lane>(job, static_cast<int>(place.mask), place.z, place.y * kMaskRows,
                       place.piece * kQuad);
  });
}

struct PackSlot {
  PackRowsJob job;
  RowSplitter split;
};

__global__ void __launch_bounds__(kBlockThreads)
    pack_rows_kernel(const __grid_constant__ JobTable<PackSlot, 1> table) {
  const PackRowsJob& job = table.jobs[0].job;
  const unsigned byte = (blockIdx.x * kBlockThreads) + threadIdx.x;
  const RowSplitter::Place place = table.jobs[0].split(byte);
  if (place.mask >= job.source.extent[0]) return;
  job.source.visit_lane([&]<class Lane>(Lane) {
    job.bytes[byte] =
        job.pack_byte<Lane>(static_cast<int>(place.mask), place.z, place.y, place.piece);
  });
}

}  // namespace

void CudaBackend::expand_masks(std::span<const ExpandMaskJob> jobs) {
  std::vector<ExpandMaskJob> resident(jobs.begin(), jobs.end());
  const std::vector<Tensor> copies = upload_masks(*this, resident);
  launch_jobs(*this, "expand_masks", expand_kernel, std::span<const ExpandMaskJob>(resident),
              [](const ExpandMaskJob& job, ExpandSlot& slot) {
                MaskShape groups = job.size;
                groups[2] = (groups[2] + kMaskRows - 1) / kMaskRows;
                slot = {job, RowSplitter(groups, quads_in(job.size[3]))};
                return threads_for(groups, quads_in(job.size[3]));
              });
}

void CudaBackend::pack_rows(const PackRowsJob& job) {
  launch_jobs(*this, "pack_rows", pack_rows_kernel, std::span(&job, 1),
              [](const PackRowsJob& only, PackSlot& slot) {
                slot = {only, RowSplitter(only.source.extent, only.row_bytes())};
                return threads_for(only.source.extent, only.row_bytes());
              });
}

}  // namespace voxaug::detail
