// The kernel of every job that works out a sample for each voxel of its output.
//
// A job has `visit(channel, visitor)`. That calls `visitor(sample)`, where `sample(position)` gives
// a float or the bits of an element.

#pragma once

#include "quad.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/interpreter.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// A block owns a brick of the output, and a warp a compact corner of it: under a rotation, the
/// fewer rows of the source a warp's reads cross, the sooner they are served.
struct Brick {
  static constexpr int kThreadsInRow = 8;
  /// A thread takes this many voxels at a time, which lie `kThreadsInRow` apart.
  static constexpr int kGroup = 4;
  static constexpr int kGroupLength = kThreadsInRow * kGroup;
  static constexpr int kLength = 4 * kGroupLength;

  __host__ __device__ static int planes(const Output& output) {
    return output.axes[1].size > 1 ? 4 : 1;
  }
  __host__ __device__ static int rows(const Output& output) {
    return kBlockThreads / kThreadsInRow / planes(output);
  }
};

template <class Job>
struct BrickJob {
  Job job;
  Divisor along_rows;
  Divisor across_rows;
  Divisor across_planes;

  /// The first of this thread's voxels.
  __device__ JobPosition first_voxel(unsigned block) const {
    const int column =
        (Brick::kLength * along_rows.split(block)) + (threadIdx.x % Brick::kThreadsInRow);
    const unsigned line = threadIdx.x / Brick::kThreadsInRow;
    const bool flat = Brick::planes(job.output) == 1;
    const int row = (Brick::rows(job.output) * across_rows.split(block)) +
                    (flat ? line : (line & 1U) | ((line >> 1U) & 6U));
    const int plane = (Brick::planes(job.output) * across_planes.split(block)) +
                      (flat ? 0 : ((line >> 1U) & 1U) | ((line >> 3U) & 2U));
    return {static_cast<int>(block), plane, row, column};
  }
};

/// The voxels that a thread takes at one time.
class Group {
 public:
  static constexpr int kCount = Brick::kGroup;

  /// `start` is the place of the row's first voxel in the output, and `number` that voxel's number.
  __device__ Group(const Output& output, std::int64_t start, std::int64_t number, int column)
      : output_(output),
        start_(start),
        number_(number),
        first_(column),
        last_(output.axes[3].size - 1) {}

  /// Collects the samples. `i` and `j` give the row on the job's grid, or are `kOutside` in
  /// constant padding.
  template <class Job>
  __device__ __forceinline__ void take(const Job& job, int channel, int i, int j) {
    job.visit(channel, [&](const auto& sample) {
      const auto bits_at = [&](int n) -> std::uint64_t {
        const int k =
            i == kOutside || j == kOutside ? kOutside : output_.source_index(3, column(n));
        in_pad_ |= static_cast<unsigned>(k == kOutside) << n;
        if (k == kOutside) return 0;
        const auto value = sample({i, j, k});
        return std::bit_cast<Unsigned<decltype(value)>>(value);
      };
      // A sample takes much code, so the loop stays rolled, and the results shift through
      // registers.
#pragma unroll 1
      for (int n = 0; n < kCount; ++n) {
#pragma unroll
        for (int earlier = 0; earlier + 1 < kCount; ++earlier) bits_[earlier] = bits_[earlier + 1];
        bits_[kCount - 1] = bits_at(n);
      }
    });
  }

  __device__ __forceinline__ void copy() const {
    visit_bits(output_.dtype, [&]<class Bits>(Bits) { write<Bits>(bits_); });
  }

  template <class Lane>
  __device__ __forceinline__ void compute(DType sample_type) const {
    Lane values[kCount];
    visit_dtype(sample_type, [&]<class T>(T) {
#pragma unroll
      for (int n = 0; n < kCount; ++n)
        values[n] = to_lane<Lane>(std::bit_cast<T>(static_cast<Unsigned<T>>(bits_[n])));
    });
    run_program<kCount>(
        output_.program, values, kCount, [&](int n) { return ((in_pad_ >> n) & 1U) != 0; },
        [&](int n) { return number_ + (column(n) * output_.number_strides[3]); });
    visit_dtype(output_.dtype, [&]<class T>(T) { write<T>(values); });
  }

 private:
  /// Voxels past the end of the row repeat the last, and are not written.
  __device__ int column(int n) const { return min(first_ + (n * Brick::kThreadsInRow), last_); }

  template <class T, class Lane>
  __device__ __forceinline__ void write(const Lane* values) const {
    T* to = static_cast<T*>(output_.data) + start_ + first_;
#pragma unroll
    for (int n = 0; n < kCount; ++n) {
      if (first_ + (n * Brick::kThreadsInRow) <= last_)
        to[n * Brick::kThreadsInRow] = from_lane<T>(values[n]);
    }
  }

  const Output& output_;
  std::int64_t start_;
  std::int64_t number_;
  int first_;
  int last_;
  std::uint64_t bits_[kCount] = {};
  unsigned in_pad_ = 0;
};

template <class Job>
__global__ void __launch_bounds__(kBlockThreads, 3)
    sample_kernel(const __grid_constant__ JobTable<BrickJob<Job>, 32> table) {
  const auto share = table.share();
  const auto& job = share.job.job;
  const Output& output = job.output;
  const auto [channel, plane, line, first_column] = share.job.first_voxel(share.block);
  if (plane >= output.axes[1].size || line >= output.axes[2].size) return;
  const int i = output.source_index(1, plane);
  const int j = output.source_index(2, line);
  const std::int64_t start = output.offset_of({channel, plane, line, 0});
  const std::int64_t number = output.number_of({channel, plane, line, 0});
  const int end = min(first_column + Brick::kLength, output.axes[3].size);
#pragma unroll 1
  for (int column = first_column; column < end; column += Brick::kGroupLength) {
    Group group(output, start, number, column);
    group.take(job, channel, i, j);
    switch (output.lane) {
      case LaneKind::kBits: group.copy(); break;
      case LaneKind::kFloat: group.compute<float>(job.sample_type()); break;
      case LaneKind::kWide: group.compute<Wide>(job.sample_type()); break;
    }
  }
}

/// Launches the jobs for which `takes(job)` is true.
template <class Job, class Takes>
void launch_sampling(CudaBackend& backend, const char* name, std::span<const Job> jobs,
                     Takes takes) {
  launch_jobs(
      backend, name, sample_kernel<Job>, jobs,
      [&](const Job& job, BrickJob<Job>& brick_job) -> std::int64_t {
        if (!takes(job)) return 0;
        const Output& output = job.output;
        const auto bricks = [&](int axis, std::int64_t side) {
          return (output.axes[axis].size + side - 1) / side;
        };
        const std::int64_t along_rows = bricks(3, Brick::kLength);
        const std::int64_t across_rows = bricks(2, Brick::rows(output));
        const std::int64_t across_planes = bricks(1, Brick::planes(output));
        brick_job = {job, Divisor(along_rows), Divisor(across_rows), Divisor(across_planes)};
        return along_rows * across_rows * across_planes * output.axes[0].size * kBlockThreads;
      });
}

}  // namespace voxaug::detail
