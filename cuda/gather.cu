#include "gather_flat.cuh"
#include "quad.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/gather.h"
#include "voxaug/kernels/interpreter.h"

namespace voxaug::detail {
namespace {

struct TiledGather {
  GatherJob job;
  /// Threads run along the source's fastest axis first: axis 2 if it is transposed, else axis 3.
  bool transposed = false;
  bool padded = false;

  Divisor inner_tiles;
  Divisor outer_tiles;
  Divisor planes;
};

/// The 4 x 4 voxels that one thread copies, which keeps sixteen reads in flight.
class Tile {
 public:
  __device__ Tile(const TiledGather& tiled, unsigned number) : job_(tiled.job) {
    const Output& output = job_.output;
    const int inner = tiled.inner_tiles.split(number);
    const int outer = tiled.outer_tiles.split(number);
    const int i1 = tiled.planes.split(number);
    const int i0 = static_cast<int>(number);
    const int row = kQuad * (tiled.transposed ? inner : outer);
    const int column = kQuad * (tiled.transposed ? outer : inner);
    rows_ = i0 < output.axes[0].size ? output.axes[2].size - row : 0;
    columns_ = output.axes[3].size - column;
    corner_ = {i0, i1, row, column};
    target_ = output.offset_of(corner_);

    const auto source_index = [&](int axis, int i) {
      return tiled.padded ? output.source_index(axis, i) : i;
    };
    const int p0 = source_index(0, i0);
    const int p1 = source_index(1, i1);
    plane_ = (p0 * job_.strides[0]) + (p1 * job_.strides[1]);
#pragma unroll
    for (int k = 0; k < kQuad; ++k) {
      row_[k] = k < rows_ && p0 != kOutside && p1 != kOutside ? source_index(2, row + k) : kOutside;
      column_[k] = k < columns_ ? source_index(3, column + k) : kOutside;
    }
  }

  template <class Bits>
  __device__ __forceinline__ void copy() const {
    Bits values[kQuad * kQuad];
    read<Bits, kQuad>(0, values);
    write<Bits, kQuad>(0, values);
  }

  /// Takes `kRows` rows at a time, so that a wide lane needs no more registers than a narrow one.
  template <class Lane, int kRows, bool kPlain>
  __device__ __forceinline__ void compute() const {
#pragma unroll 1
    for (int first = 0; first < min(kQuad, rows_); first += kRows) {
      if constexpr (kPlain) {
        compute_rows<Lane, kRows>(first, Unnumbered{});
      } else {
        // Voxels past the edge repeat the last, and are not written.
        const auto& strides = job_.output.number_strides;
        compute_rows<Lane, kRows>(first, [&, corner = job_.output.number_of(corner_)](int i) {
          return corner + (min(first + (i / kQuad), rows_ - 1) * strides[2]) +
                 (min(i % kQuad, columns_ - 1) * strides[3]);
        });
      }
    }
  }

 private:
  template <class Lane, int kRows, class NumberOf>
  __device__ __forceinline__ void compute_rows(int first, NumberOf number_of) const {
    Lane values[kRows * kQuad];
    visit_dtype(job_.dtype, [&]<class T>(T) { read<T, kRows>(first, values); });
    const auto in_pad = [&](int i) {
      return source_row<kRows>(first, i / kQuad) == kOutside || column_[i % kQuad] == kOutside;
    };
    run_program<kRows * kQuad>(job_.output.program, values, kRows * kQuad, in_pad, number_of);
    visit_dtype(job_.output.dtype, [&]<class T>(T) { write<T, kRows>(first, values); });
  }

  /// Selects instead of indexing, which would move the array out of the registers.
  template <int kRows>
  __device__ __forceinline__ int source_row(int first, int r) const {
    int row = row_[r];
#pragma unroll
    for (int other = kRows; other < kQuad; other += kRows)
      row = first == other ? row_[other + r] : row;
    return row;
  }

  template <class T, int kRows, class Lane>
  __device__ __forceinline__ void read(int first, Lane* values) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = source_row<kRows>(first, r);
      const T* from = static_cast<const T*>(job_.source) + plane_ + (row * job_.strides[2]);
#pragma unroll
      for (int c = 0; c < kQuad; ++c) {
        const bool inside = row != kOutside && column_[c] != kOutside;
        values[(r * kQuad) + c] = to_lane<Lane>(inside ? from[column_[c] * job_.strides[3]] : T{});
      }
    }
  }

  template <class T, int kRows, class Lane>
  __device__ __forceinline__ void write(int first, const Lane* values) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      T* to = static_cast<T*>(job_.output.data) + target_ + ((first + r) * job_.output.strides[2]);
      if (first + r < rows_) store_quad(to, values + (r * kQuad), columns_);
    }
  }

  const GatherJob& job_;
  JobPosition corner_;
  std::int64_t plane_;
  std::int64_t target_;
  int rows_;
  int columns_;
  int row_[kQuad];
  int column_[kQuad];
};

/// One kernel for every element type, so that a batch's images and labels share a launch. Programs
/// that are not plain have another, so that their registers do not slow a mere copy.
template <bool kPlain, int kCapacity>
__global__ void __launch_bounds__(kBlockThreads, kPlain ? 4 : 3)
    gather_kernel(const __grid_constant__ JobTable<TiledGather, kCapacity> table) {
  const auto [tiled, block] = table.share();
  const Tile tile(tiled, (block * kBlockThreads) + threadIdx.x);
  switch (tiled.job.output.lane) {
    case LaneKind::kBits:
      visit_bits(tiled.job.dtype, [&]<class Bits>(Bits) { tile.copy<Bits>(); });
      break;
    case LaneKind::kFloat: tile.compute<float, kQuad, kPlain>(); break;
    case LaneKind::kWide: tile.compute<Wide, 1, kPlain>(); break;
  }
}

/// Returns how many threads the job takes.
std::int64_t cut_into_tiles(const GatherJob& job, TiledGather& tiled) {
  if (is_flat(job)) return 0;
  const auto& axes = job.output.axes;
  const bool transposed = job.is_transposed();
  const std::int64_t inner = quads_in(axes[transposed ? 2 : 3].size);
  const std::int64_t outer = quads_in(axes[transposed ? 3 : 2].size);
  tiled = {job,
           transposed,
           job.output.is_padded(),
           Divisor(inner),
           Divisor(outer),
           Divisor(axes[1].size)};
  return inner * outer * axes[1].size * axes[0].size;
}

}  // namespace

void GatherJob::run(CudaBackend& backend, std::span<const GatherJob> jobs) {
  launch_flat(backend, jobs);
  const bool are_plain = std::ranges::all_of(
      jobs, [](const GatherJob& job) { return job.output.program.is_plain() || is_flat(job); });
  const auto launch = [&](auto kernel) {
    launch_jobs(backend, "gather", kernel, jobs, cut_into_tiles);
  };
  // The smaller table fits half a batch, which is what a chain of crops and flips launches at once.
  constexpr int kHalf = kBatchJobs / 2;
  if (are_plain && jobs.size() <= kHalf) return launch(gather_kernel<true, kHalf>);
  launch(are_plain ? gather_kernel<true, kBatchJobs> : gather_kernel<false, kBatchJobs>);
}

}  // namespace voxaug::detail
