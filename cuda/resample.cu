// The usual resampling is computed by lines (line.cuh), along which the taps of only one source
// axis change. sample.cuh handles all other cases.

#include "line.cuh"
#include "sample.cuh"
#include "voxaug/kernels/resample.h"

namespace voxaug::detail {
namespace {

/// A coarse field has rows this short, and may have any number of taps.
constexpr int kShortRow = 8;

__host__ __device__ bool has_short_rows(const ResampleJob& job) {
  return job.blends && job.row_length <= kShortRow && job.walks[2].axis == 2;
}

/// One or two taps, in registers.
struct TapPair {
  /// From entry `first` of a table on.
  __device__ explicit TapPair(const Taps& taps, int first = 0) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      index[k] = k < taps.count ? taps.index[first + k] : kOutside;
      weight[k] = k < taps.count ? taps.weight[first + k] : 0;
    }
  }

  int index[2];
  double weight[2];
};

/// The source voxels that one line reads, as it runs along the source's x or y.
class LineSources {
 public:
  __device__ LineSources(const ResampleJob& job, const LineCut& cut, const Line& line)
      : job_(job),
        axis_(job.walks[cut.axis - 1].axis),
        along_(job.taps(axis_, line.first())),
        across_(job.taps(1 - axis_, line.first())),
        inner_(job.taps(2, line.first())),
        table_step_(job.walks[cut.axis - 1].step * cut.skip * along_.count),
        stride_in_bytes_(static_cast<int>(job.strides[1 + axis_]) * size_of(job.dtype)) {}

  template <class Bits>
  __device__ __forceinline__ void pick(Line& line) const {
    const std::byte* start = start_of<Bits>(line, *across_.index, *inner_.index);
    const bool inside = min(*across_.index, *inner_.index) != kOutside;
    line.take<Line::kLength>([&](int n) {
      return read<Bits>(start, along_.index[min(n, line.count() - 1) * table_step_], inside);
    });
  }

  /// The sums of `ResampleJob::blend`, in the same order. A tap outside adds its weight times zero.
  template <class T>
  __device__ __forceinline__ void blend(Line& line) const {
    const TapPair across(across_);
    const TapPair inner(inner_);
    const std::byte* starts[2][2];
#pragma unroll
    for (int k = 0; k < 4; ++k)
      starts[k / 2][k % 2] = start_of<T>(line, across.index[k / 2], inner.index[k % 2]);
    line.take<std::is_same_v<T, float> ? 2 : 1>([&](int n) {
      const TapPair along(along_, min(n, line.count() - 1) * table_step_);
      double sum = 0;
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        double rows = 0;
#pragma unroll
        for (int corner = 0; corner < 4; ++corner) {
          const int i = corner / 2;
          const int j = corner % 2;
          const bool inside = min(across.index[j], inner.index[k]) != kOutside;
          rows += along.weight[i] * across.weight[j] *
                  convert<double>(read<T>(starts[j][k], along.index[i], inside));
        }
        sum += inner.weight[k] * rows;
      }
      return static_cast<float>(sum);
    });
  }

 private:
  template <class T>
  __device__ const std::byte* start_of(const Line& line, int across, int inner) const {
    return reinterpret_cast<const std::byte*>(job_.row<T>(line.channel(), 0, 0) +
                                              (across * job_.strides[2 - axis_]) +
                                              (inner * job_.strides[3]));
  }

  template <class T>
  __device__ T read(const std::byte* start, int index, bool inside) const {
    const auto* voxel =
        reinterpret_cast<const T*>(start + (std::int64_t{index} * stride_in_bytes_));
    return inside && index != kOutside ? *voxel : T{};
  }

  const ResampleJob& job_;
  int axis_;
  Taps along_;
  Taps across_;
  Taps inner_;
  int table_step_;
  int stride_in_bytes_;
};

/// A warp blends across the rows once for all its lines, as the CPU does for a row.
__device__ __forceinline__ void blend_short_rows(const ResampleJob& job, Line& line) {
  __shared__ double all_rows[LineCut::kRows][kShortRow][Line::kLength];
  auto& rows = all_rows[threadIdx.x / LineCut::kColumns];
  const int lane = static_cast<int>(threadIdx.x % LineCut::kColumns);
  const int own = min(lane % Line::kLength, line.count() - 1);
  const Position position{line.first()[0] + (own * line.step()[0]),
                          line.first()[1] + (own * line.step()[1]), 0};
  const Taps x = job.taps(0, position);
  const Taps y = job.taps(1, position);
  for (int k = lane / Line::kLength; k < job.row_length; k += LineCut::kColumns / Line::kLength) {
    visit_dtype(job.dtype, [&]<class T>(T) {
      rows[k][lane % Line::kLength] = job.blend_across<T>(line.channel(), x, y, k);
    });
  }
  __syncwarp();
  if (!line.exists()) return;
  const Taps z = job.taps(2, line.first());
  double sums[Line::kLength] = {};
#pragma unroll 1
  for (int k = 0; k < z.count; ++k) {
    if (z.index[k] == kOutside) continue;
#pragma unroll
    for (int n = 0; n < Line::kLength; ++n) sums[n] += z.weight[k] * rows[z.index[k]][n];
  }
  line.take<Line::kLength>([&](int n) { return static_cast<float>(sums[n]); });
}

__global__ void __launch_bounds__(kBlockThreads, 3)
    resample_kernel(const __grid_constant__ JobTable<LineJob<ResampleJob>, 32> table) {
  const auto share = table.share();
  const ResampleJob& job = share.job.job;
  Line line(job.output, share.job.cut, share.block);
  if (line.count() > 0 && has_short_rows(job)) blend_short_rows(job, line);
  if (!line.exists()) return;
  if (!job.blends) {
    const LineSources sources(job, share.job.cut, line);
    visit_bits(job.dtype, [&]<class Bits>(Bits) { sources.pick<Bits>(line); });
  } else if (!has_short_rows(job)) {
    const LineSources sources(job, share.job.cut, line);
    visit_dtype(job.dtype, [&]<class T>(T) { sources.blend<T>(line); });
  }
  line.finish<false>(job.sample_type());
}

/// The axis of the output for the lines, or 0 if the job cannot go by lines.
int axis_for_lines(const ResampleJob& job) {
  constexpr int kShortestLine = 4;
  if (!LineCut::fits(job.output, job.sample_type())) return 0;
  if (has_short_rows(job)) return LineCut::best_axis(job.output);
  if (std::ranges::any_of(job.tables, [](const Taps& taps) { return taps.count > 2; })) return 0;
  for (const int axis : {1, 2}) {
    // The sums run over x before y, unless x has only one tap.
    const int walked = job.walks[axis - 1].axis;
    if ((walked == 0 || (walked == 1 && job.tables[0].count == 1)) &&
        job.output.axes[axis].size >= kShortestLine &&
        std::abs(job.strides[1 + walked]) * size_of(job.dtype) <= INT32_MAX)
      return axis;
  }
  return 0;
}

}  // namespace

void ResampleJob::run(CudaBackend& backend, std::span<const ResampleJob> jobs) {
  launch_jobs(backend, "resample", resample_kernel, jobs,
              [](const ResampleJob& job, LineJob<ResampleJob>& line_job) -> std::int64_t {
                line_job.job = job;
                const int axis = axis_for_lines(job);
                return axis != 0 ? line_job.cut.cut(job.output, axis) : 0;
              });
  launch_sampling(backend, "resample", jobs,
                  [](const ResampleJob& job) { return axis_for_lines(job) == 0; });
}

}  // namespace voxaug::detail
