// The usual warps and resamplings give a thread a line of the output. It holds all its samples,
// which lets the reads overlap and the program be decoded once for them all.

#pragma once

#include "quad.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/interpreter.h"
#include "voxaug/kernels/output.h"

namespace voxaug::detail {

/// How an output is cut into bricks of lines. A block owns a brick, and a warp's lines lie side by
/// side along the rows.
struct LineCut {
  static constexpr int kColumns = 32;
  static constexpr int kRows = kBlockThreads / kColumns;
  static constexpr int kLength = 16;

  /// Whether an output can be computed by lines: it has no padding and needs no wide lane.
  static bool fits(const Output& output, DType sample_type) {
    return !output.is_padded() && (output.lane == LaneKind::kBits ||
                                   (output.lane == LaneKind::kFloat && size_of(sample_type) <= 4));
  }

  static int best_axis(const Output& output) { return output.axes[1].size >= kLength ? 1 : 2; }

  /// Returns how many threads the output takes.
  std::int64_t cut(const Output& output, int along) {
    const auto bricks = [&](int k, std::int64_t side) {
      return (output.axes[k].size + side - 1) / side;
    };
    const std::int64_t across_columns = bricks(3, kColumns);
    const std::int64_t across_rows = bricks(2, along == 1 ? kRows : kRows * kLength);
    const std::int64_t across_planes = bricks(1, along == 1 ? kLength : 1);
    *this = {along, along == 1 ? 1 : kRows, Divisor(across_columns), Divisor(across_rows),
             Divisor(across_planes)};
    return across_columns * across_rows * across_planes * output.axes[0].size * kBlockThreads;
  }

  /// The axis that lines run along: 1 for planes, or 2 for rows. A line takes every `skip`-th
  /// voxel.
  int axis = 1;
  int skip = 1;
  Divisor columns;
  Divisor rows;
  Divisor planes;
};

template <class Job>
struct LineJob {
  Job job;
  LineCut cut;
};

/// One thread's line: up to `kLength` voxels of the output, and their samples in registers.
class Line {
 public:
  static constexpr int kLength = LineCut::kLength;

  __device__ Line(const Output& output, const LineCut& cut, unsigned block)
      : output_(output), axis_(cut.axis), skip_(cut.skip) {
    constexpr int kColumns = LineCut::kColumns;
    constexpr int kRows = LineCut::kRows;
    const bool deep = axis_ == 1;
    const int x = static_cast<int>(threadIdx.x % kColumns);
    const int y = static_cast<int>(threadIdx.x / kColumns);
    const int column = (kColumns * cut.columns.split(block)) + x;
    const int row = ((deep ? kRows : kRows * kLength) * cut.rows.split(block)) + y;
    const int plane = (deep ? kLength : 1) * cut.planes.split(block);
    first_ = {static_cast<int>(block), plane, row, column};
    const int left =
        deep ? output.axes[1].size - plane : (output.axes[2].size - row + kRows - 1) / kRows;
    count_ = row < output.axes[2].size ? min(left, kLength) : 0;
  }

  /// The number of voxels in the line, which is the same for all threads of a warp.
  __device__ int count() const { return count_; }
  /// Some of a warp's lines may lie past the last column.
  __device__ bool exists() const { return count_ > 0 && first_[3] < output_.axes[3].size; }
  __device__ int channel() const { return first_[0]; }
  __device__ Position first() const { return {first_[1], first_[2], first_[3]}; }
  __device__ Position step() const { return {axis_ == 1 ? 1 : 0, axis_ == 1 ? 0 : skip_, 0}; }

  /// Collects the samples: calls `next(n)` for each n in turn, past `count()` too. `next` gives a
  /// float or the bits of an element.
  template <int kUnrolled, class Next>
  __device__ __forceinline__ void take(const Next& next) {
    using Bits = Unsigned<decltype(next(0))>;
    const auto bits_at = [&](int n) { return std::bit_cast<Bits>(next(n)); };
    if constexpr (sizeof(Bits) > sizeof(bits_[0])) {
      write<Bits, 1>(bits_at);
    } else {
      // The results shift down, since a variable index would move the array out of the registers.
#pragma unroll kUnrolled
      for (int n = 0; n < kLength; ++n) {
#pragma unroll
        for (int earlier = 0; earlier + 1 < kLength; ++earlier) bits_[earlier] = bits_[earlier + 1];
        bits_[kLength - 1] = bits_at(n);
      }
    }
  }

  /// Runs the program on what was taken, and writes it.
  template <bool kPlain>
  __device__ __forceinline__ void finish(DType sample_type) const {
    if (output_.lane == LaneKind::kFloat) return compute<kPlain>(sample_type);
    visit_bits(output_.dtype, [&]<class Bits>(Bits) {
      if constexpr (sizeof(Bits) <= sizeof(bits_[0])) write<Bits>([&](int n) { return bits_[n]; });
    });
  }

 private:
  template <bool kPlain>
  __device__ __forceinline__ void compute(DType sample_type) const {
    float values[kLength];
    visit_dtype(sample_type, [&]<class T>(T) {
      if constexpr (sizeof(T) <= sizeof(bits_[0])) {
#pragma unroll
        for (int n = 0; n < kLength; ++n)
          values[n] = convert<float>(std::bit_cast<T>(static_cast<Unsigned<T>>(bits_[n])));
      }
    });
    const auto in_pad = [&](int n) { return !kPlain && n >= count_; };
    if constexpr (kPlain) {
      run_program<kLength>(output_.program, values, kLength, in_pad, Unnumbered{});
    } else {
      // Voxels past the end repeat the last, and are not written.
      const std::int64_t number = output_.number_of(first_);
      const std::int64_t stride = skip_ * output_.number_strides[axis_];
      run_program<kLength>(output_.program, values, kLength, in_pad, [&](int n) {
        int along = min(n, count_ - 1);
        // Without this barrier, the compiler computes all the numbers up front, and spills them.
        asm volatile("" : "+r"(along));
        return number + (along * stride);
      });
    }
    visit_dtype(output_.dtype,
                [&]<class T>(T) { write<T>([&](int n) { return convert<T>(values[n]); }); });
  }

  template <class T, int kUnrolled = kLength, class ValueAt>
  __device__ __forceinline__ void write(const ValueAt& value_at) const {
    T* to = static_cast<T*>(output_.data) + output_.offset_of(first_);
    const std::int64_t stride = skip_ * output_.strides[axis_];
#pragma unroll kUnrolled
    for (int n = 0; n < kLength; ++n, to += stride) {
      const auto value = static_cast<T>(value_at(n));
      if (n < count_) *to = value;
    }
  }

  const Output& output_;
  int axis_;
  int skip_;
  JobPosition first_;
  int count_;
  std::uint32_t bits_[kLength];
};

}  // namespace voxaug::detail
