// The usual warp has a kernel of its own, and sample.cuh does the others. A thread walks down a
// line of the output, so each of its points is the last plus a step. It holds all its samples,
// which lets the reads overlap and the program be decoded once for them all.

#include "quad.cuh"
#include "sample.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/interpreter.h"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {
namespace {

/// The brick that a block owns: its face, and the voxels in a line.
constexpr int kColumns = 32;
constexpr int kRows = kBlockThreads / kColumns;
constexpr int kLength = 16;

struct Lines {
  WarpJob job;
  /// Lines run through the planes. With too few of those, they skip down the rows.
  int axis = 1;
  int skip = 1;
  Divisor columns;
  Divisor rows;
  Divisor planes;
};

class Line {
 public:
  __device__ Line(const Lines& lines, unsigned block) : job_(lines.job) {
    const Output& output = job_.output;
    const bool deep = lines.axis == 1;
    const int x = static_cast<int>(threadIdx.x % kColumns);
    const int y = static_cast<int>(threadIdx.x / kColumns);
    const int column = (kColumns * lines.columns.split(block)) + x;
    const int row = ((deep ? kRows : kRows * kLength) * lines.rows.split(block)) + y;
    const int plane = (deep ? kLength : 1) * lines.planes.split(block);
    first_ = {static_cast<int>(block), plane, row, column};
    const int left =
        deep ? output.axes[1].size - plane : (output.axes[2].size - row + kRows - 1) / kRows;
    count_ = row < output.axes[2].size && column < output.axes[3].size ? min(left, kLength) : 0;
    axis_ = lines.axis;
    skip_ = lines.skip;
  }

  template <bool kPlain, bool kDisplaced>
  __device__ __forceinline__ void run() {
    if (count_ == 0) return;
    job_.visit_cell_reader<int>(first_[0], [&](auto fill, const auto& read, auto is_short) {
      take<kDisplaced>(fill, read, is_short);
    });
    if (job_.output.lane == LaneKind::kFloat) return compute<kPlain>();
    visit_bits(job_.output.dtype, [&]<class Bits>(Bits) {
      if constexpr (sizeof(Bits) <= sizeof(bits_[0])) write<Bits>([&](int n) { return bits_[n]; });
    });
  }

 private:
  template <bool kDisplaced, class Sample, class Read>
  __device__ __forceinline__ void take(Sample fill, const Read& read, bool is_short) {
    Point point = job_.straight_point({first_[1], first_[2], first_[3]});
    Point step = job_.steps[axis_ - 1];
    for (std::int64_t& along : step) along *= skip_;
    Displacement::Ends ends;
    const bool keeps_ends = job_.displacement.strides[axis_] == 0;
    const auto next = [&](int n) {
      Point moved = point;
      if constexpr (kDisplaced) {
        // Voxels past the end of the line take the last one's vector.
        const int along = min(n, count_ - 1) * skip_;
        if (!keeps_ends) ends.planes = -1;
        job_.displace(
            moved,
            {first_[1] + (axis_ == 1 ? along : 0), first_[2] + (axis_ == 1 ? 0 : along), first_[3]},
            ends);
      }
      const Sample sample = read(moved, fill);
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) point[axis] += step[axis];
      return std::bit_cast<Unsigned<Sample>>(sample);
    };
    if constexpr (sizeof(Sample) > sizeof(bits_[0])) {
      write<Sample, 1>(next);
    } else if (!kDisplaced && is_short && job_.reader.boundary == Boundary::kConstant) {
#pragma unroll
      for (int n = 0; n < kLength; ++n) bits_[n] = next(n);
    } else {
      // In a rolled loop, the results have to shift through the registers.
      constexpr int kUnrolled = kDisplaced && std::is_integral_v<Sample> ? 4 : 1;
#pragma unroll kUnrolled
      for (int n = 0; n < kLength; ++n) {
#pragma unroll
        for (int earlier = 0; earlier + 1 < kLength; ++earlier) bits_[earlier] = bits_[earlier + 1];
        bits_[kLength - 1] = next(n);
      }
    }
  }

  template <bool kPlain>
  __device__ __forceinline__ void compute() const {
    const Output& output = job_.output;
    float values[kLength];
    visit_dtype(job_.sample_type(), [&]<class T>(T) {
      if constexpr (sizeof(T) <= sizeof(bits_[0])) {
#pragma unroll
        for (int n = 0; n < kLength; ++n)
          values[n] = convert<float>(std::bit_cast<T>(static_cast<Unsigned<T>>(bits_[n])));
      }
    });
    const auto in_pad = [&](int n) { return !kPlain && n >= count_; };
    if constexpr (kPlain) {
      run_program<kLength>(output.program, values, kLength, in_pad, Unnumbered{});
    } else {
      // Voxels past the end repeat the last, and are not written.
      const std::int64_t number = output.number_of(first_);
      const std::int64_t stride = skip_ * output.number_strides[axis_];
      run_program<kLength>(output.program, values, kLength, in_pad,
                           [&](int n) { return number + (min(n, count_ - 1) * stride); });
    }
    visit_dtype(output.dtype,
                [&]<class T>(T) { write<T>([&](int n) { return convert<T>(values[n]); }); });
  }

  template <class T, int kUnrolled = kLength, class ValueAt>
  __device__ __forceinline__ void write(const ValueAt& value_at) const {
    T* to = static_cast<T*>(job_.output.data) + job_.output.offset_of(first_);
    const std::int64_t stride = skip_ * job_.output.strides[axis_];
#pragma unroll kUnrolled
    for (int n = 0; n < kLength; ++n, to += stride) {
      const auto value = static_cast<T>(value_at(n));
      if (n < count_) *to = value;
    }
  }

  const WarpJob& job_;
  JobPosition first_;
  int count_;
  int axis_;
  int skip_;
  std::uint32_t bits_[kLength];
};

template <bool kPlain, bool kDisplaced>
__global__ void __launch_bounds__(kBlockThreads, kPlain ? 4 : 3)
    lines_kernel(const __grid_constant__ JobTable<Lines, 32> table) {
  const auto share = table.share();
  Line(share.job, share.block).run<kPlain, kDisplaced>();
}

/// Whether a job has no pad after it, reads one cell for a voxel and needs no wide lane.
bool is_usual(const WarpJob& job) {
  const LaneKind lane = job.output.lane;
  return job.reader.rim == Rim::kOpen && job.reads_near_cells() && !job.output.is_padded() &&
         (lane == LaneKind::kBits || (lane == LaneKind::kFloat && size_of(job.sample_type()) <= 4));
}

}  // namespace

void WarpJob::run(CudaBackend& backend, std::span<const WarpJob> jobs) {
  const auto cut_into_lines = [](const WarpJob& job, Lines& lines) {
    const auto& axes = job.output.axes;
    const auto bricks = [&](int axis, std::int64_t side) {
      return (axes[axis].size + side - 1) / side;
    };
    const bool deep = axes[1].size >= kLength;
    const std::int64_t columns = bricks(3, kColumns);
    const std::int64_t rows = bricks(2, deep ? kRows : kRows * kLength);
    const std::int64_t planes = bricks(1, deep ? kLength : 1);
    lines = {job, deep ? 1 : 2, deep ? 1 : kRows, Divisor(columns), Divisor(rows), Divisor(planes)};
    return columns * rows * planes * axes[0].size * kBlockThreads;
  };
  const auto launch_lines = [&](auto kernel, bool straight) {
    launch_jobs(backend, "warp", kernel, jobs, [&](const WarpJob& job, Lines& lines) {
      return is_usual(job) && job.is_straight() == straight ? cut_into_lines(job, lines) : 0;
    });
  };
  const bool plain = are_plain(jobs);
  launch_lines(plain ? lines_kernel<true, false> : lines_kernel<false, false>, true);
  launch_lines(plain ? lines_kernel<true, true> : lines_kernel<false, true>, false);
  launch_sampling(backend, "warp", jobs, [](const WarpJob& job) { return !is_usual(job); });
}

}  // namespace voxaug::detail
