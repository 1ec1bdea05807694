#include "quad.cuh"
#include "staging.cuh"
#include "voxaug/backend/cpu/mask_staging.h"
#include "voxaug/cuda/job_table.cuh"

namespace voxaug::detail {
namespace {

/// Splits a thread's index into a piece of a row, the row, and the mask.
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

template <class Job>
struct SplitJob {
  Job job;
  RowSplitter split;
};

/// A thread writes the same four columns of this many rows, which spreads the cost of finding them.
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
    expand_kernel(const __grid_constant__ JobTable<SplitJob<ExpandMaskJob>, 64> table) {
  const auto share = table.share();
  const ExpandMaskJob& job = share.job.job;
  const RowSplitter::Place place = share.job.split((share.block * kBlockThreads) + threadIdx.x);
  if (place.mask >= job.size[0]) return;
  job.source.visit_lane([&]<class Lane>(Lane) {
    expand_quads<Lane>(job, static_cast<int>(place.mask), place.z, place.y * kMaskRows,
                       place.piece * kQuad);
  });
}

__global__ void __launch_bounds__(kBlockThreads)
    pack_rows_kernel(const __grid_constant__ JobTable<SplitJob<PackRowsJob>, 1> table) {
  const PackRowsJob& job = table.jobs[0].job;
  const unsigned byte = (blockIdx.x * kBlockThreads) + threadIdx.x;
  const RowSplitter::Place place = table.jobs[0].split(byte);
  if (place.mask >= job.source.extent[0]) return;
  job.source.visit_lane([&]<class Lane>(Lane) {
    job.bytes[byte] =
        job.pack_byte<Lane>(static_cast<int>(place.mask), place.z, place.y, place.piece);
  });
}

/// Gathers masks from the host into one block, uploads that, and points them at their copies.
/// Leaves in `sources` those that turned out not to be binary.
Tensor upload_block(CudaBackend& backend, std::vector<MaskSource*>& sources, bool pack) {
  constexpr std::int64_t kRow = 64;  // One axis cannot hold 2 GiB.
  MaskStaging staging(sources, pack);
  Tensor copy = backend.empty({(staging.bytes() + kRow - 1) / kRow, kRow}, DType::kUInt8);

  Staging block(backend, copy.bytes());
  const std::size_t offered = sources.size();
  sources = staging.fill(static_cast<std::uint8_t*>(block.data()), copy.data<std::uint8_t>());
  if (sources.size() == offered) return {};
  block.send(copy.data());
  return copy;
}

}  // namespace

void ExpandMaskJob::run(CudaBackend& backend, std::span<const ExpandMaskJob> jobs) {
  std::vector<ExpandMaskJob> resident(jobs.begin(), jobs.end());
  std::vector<MaskSource*> on_host;
  for (ExpandMaskJob& job : resident) {
    if (job.source_on_host && !job.source.empty()) on_host.push_back(&job.source);
  }
  const Tensor binary = on_host.empty() ? Tensor() : upload_block(backend, on_host, true);
  const Tensor others = on_host.empty() ? Tensor() : upload_block(backend, on_host, false);
  launch_jobs(backend, "expand_masks", expand_kernel, resident,
              [](const ExpandMaskJob& job, SplitJob<ExpandMaskJob>& slot) {
                MaskShape groups = job.size;
                groups[2] = (groups[2] + kMaskRows - 1) / kMaskRows;
                slot = {job, RowSplitter(groups, quads_in(job.size[3]))};
                return threads_for(groups, quads_in(job.size[3]));
              });
}

void PackRowsJob::run(CudaBackend& backend, std::span<const PackRowsJob> jobs) {
  launch_jobs(backend, "pack_rows", pack_rows_kernel, jobs,
              [](const PackRowsJob& job, SplitJob<PackRowsJob>& slot) {
                slot = {job, RowSplitter(job.source.extent, job.row_bytes())};
                return threads_for(job.source.extent, job.row_bytes());
              });
}

}  // namespace voxaug::detail
