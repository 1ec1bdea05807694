// Where the rows of a job run along the source's, the blend across rows is done once for a whole
// row, into shared memory, as the CPU does it. sample.cuh does the other jobs voxel by voxel.

#include <functional>

#include "sample.cuh"
#include "voxaug/kernels/resample.h"

namespace voxaug::detail {
namespace {

constexpr int kRowsInBlock = kBlockThreads / Brick::kThreadsInRow;
constexpr int kLongestRow = 184;

/// Neighbouring rows start in different banks.
__host__ __device__ int pitch_for(int length) { return ((length + 7) / 16 * 16) + 8; }

/// A row of the source for each row of the output: blended as doubles, or else the picked bits.
class HeldRow {
 public:
  __device__ HeldRow(const ResampleJob& job, std::uint64_t* values) : job_(job), values_(values) {}

  /// The threads of a row do this together.
  __device__ __forceinline__ void fill(int channel, int i, int j) const {
    const Taps x = job_.taps(0, {i, j, 0});
    const Taps y = job_.taps(1, {i, j, 0});
    for (int first = static_cast<int>(threadIdx.x % Brick::kThreadsInRow); first < job_.row_length;
         first += kAtOnce * Brick::kThreadsInRow) {
      if (job_.blends) {
        visit_dtype(job_.dtype, [&]<class T>(T) { blend<T>(channel, x, y, first); });
      } else {
        visit_bits(job_.dtype, [&]<class Bits>(Bits) { pick<Bits>(channel, x, y, first); });
      }
    }
  }

  /// As a job's.
  template <class Visitor>
  __device__ __forceinline__ void visit(int /*channel*/, const Visitor& visitor) const {
    const Walk walk = job_.walks[2];
    const Taps table = job_.tables[2];
    const bool blends = job_.blends;
    visitor([&](const Position& position) -> std::uint64_t {
      const Taps z = table[walk.start + (walk.step * position[2])];
      if (!blends) return *z.index == kOutside ? 0 : values_[*z.index];
      double sum = 0;
#pragma unroll 2
      for (int k = 0; k < z.count; ++k) {
        const double weight = z.weight[k];
        if (z.index[k] != kOutside) sum += weight * std::bit_cast<double>(values_[z.index[k]]);
      }
      return std::bit_cast<std::uint32_t>(static_cast<float>(sum));
    });
  }

 private:
  static constexpr int kAtOnce = 6;

  template <class Work>
  __device__ __forceinline__ void for_each_place(int first, const Work& work) const {
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      if (const int k = first + (n * Brick::kThreadsInRow); k < job_.row_length) work(n, k);
    }
  }

  template <class T>
  __device__ __forceinline__ void blend(int channel, const Taps& x, const Taps& y,
                                        int first) const {
    double sums[kAtOnce] = {};
#pragma unroll 1
    for (int i = 0; i < x.count; ++i) {
#pragma unroll 1
      for (int j = 0; j < y.count; ++j) {
        const double weight = x.weight[i] * y.weight[j];
        if (x.index[i] == kOutside || y.index[j] == kOutside) continue;
        const T* row = job_.row<T>(channel, x.index[i], y.index[j]);
        T read[kAtOnce] = {};
        for_each_place(first, [&](int n, int k) { read[n] = row[k * job_.strides[3]]; });
        for_each_place(first, [&](int n, int) { sums[n] += weight * convert<double>(read[n]); });
      }
    }
    for_each_place(first,
                   [&](int n, int k) { values_[k] = std::bit_cast<std::uint64_t>(sums[n]); });
  }

  template <class Bits>
  __device__ __forceinline__ void pick(int channel, const Taps& x, const Taps& y, int first) const {
    Bits read[kAtOnce] = {};
    if (*x.index != kOutside && *y.index != kOutside) {
      const Bits* row = job_.row<Bits>(channel, *x.index, *y.index);
      for_each_place(first, [&](int n, int k) { read[n] = row[k * job_.strides[3]]; });
    }
    for_each_place(first, [&](int n, int k) { values_[k] = read[n]; });
  }

  const ResampleJob& job_;
  std::uint64_t* values_;
};

struct Rowed {
  ResampleJob job;
  Divisor rows;
  Divisor planes;
};

__global__ void __launch_bounds__(kBlockThreads, 4)
    resample_rows_kernel(const __grid_constant__ JobTable<Rowed, 32> table) {
  extern __shared__ std::uint64_t held_rows[];
  const auto share = table.share();
  const ResampleJob& job = share.job.job;
  const Output& output = job.output;
  const unsigned in_block = threadIdx.x / Brick::kThreadsInRow;
  unsigned rest = (share.block * kRowsInBlock) + in_block;
  const int line = share.job.rows.split(rest);
  const int plane = share.job.planes.split(rest);
  const auto channel = static_cast<int>(rest);
  const bool exists = channel < output.axes[0].size;

  const HeldRow row(job, held_rows + (in_block * pitch_for(job.row_length)));
  const int i = output.behind(1, plane);
  const int j = output.behind(2, line);
  if (exists && i != kOutside && j != kOutside) row.fill(channel, i, j);
  __syncwarp();
  if (exists)
    write_row(row, output, job.sample_type(),
              {channel, plane, line, static_cast<int>(threadIdx.x % Brick::kThreadsInRow)},
              output.axes[3].size);
}

/// Not where most of a row of the source would be blended in vain, or where rows are very few.
bool goes_by_rows(const ResampleJob& job) {
  const OutputAxis& along = job.output.axes[3];
  return job.walks[2].axis == 2 && job.row_length <= kLongestRow &&
         job.row_length <= 4 * along.extent && along.size <= 4 * Brick::kLength;
}

}  // namespace

void ResampleJob::run(CudaBackend& backend, std::span<const ResampleJob> jobs) {
  int longest = 0;
  for (const ResampleJob& job : jobs)
    longest = std::max(longest, goes_by_rows(job) ? job.row_length : 0);
  launch_jobs(
      backend, "resample", resample_rows_kernel, jobs,
      [](const ResampleJob& job, Rowed& rowed) -> std::int64_t {
        const auto& axes = job.output.axes;
        rowed = {job, Divisor(axes[2].size), Divisor(axes[1].size)};
        const std::int64_t rows = std::int64_t{axes[0].size} * axes[1].size * axes[2].size;
        return goes_by_rows(job) ? rows * Brick::kThreadsInRow : 0;
      },
      sizeof(std::uint64_t) * kRowsInBlock * pitch_for(longest));
  launch_sampling(backend, "resample", jobs, std::not_fn(goes_by_rows));
}

}  // namespace voxaug::detail
