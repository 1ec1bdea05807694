#include <algorithm>
#include <vector>

#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/filter.h"
#include "voxaug/kernels/opaque_pointer.h"

namespace voxaug::detail {
namespace {

/// A thread writes a run of this many adjacent outputs along the filtered axis, which share their
/// inputs.
constexpr int kRun = 16;

/// One axis of a job. The array is (lines, length, stride).
struct Pass {
  const float* source;
  float* target;
  Kernel kernel;
  Boundary boundary;
  int length;
  std::int64_t lines;
  std::int64_t stride;
  Divisor by_stride;
  Divisor by_runs;
};

/// The passes along the last two axes in one. A block takes a few bands, of `kRun` whole rows each,
/// and holds them in shared memory between the two.
struct PlanePass {
  /// Few enough voxels for several blocks to share a multiprocessor, but rows of 512 fit.
  static constexpr int kHeld = kRun * 516;

  /// Odd, so that neighbouring rows lie on different banks.
  __host__ __device__ static int pitch(int width) { return width | 1; }

  Pass down;
  Kernel across;
  int runs_in_row;
  int bands;
  Divisor by_rows;
};

std::int64_t runs_in(int length) { return (std::int64_t{length} + kRun - 1) / kRun; }

using Run = std::array<float, kRun>;

/// Gives the values of a line in turn, from `next` on. They lie `stride` apart.
template <bool kZerosOutside, bool kIsGlobal>
struct LineReader {
  const float* line;
  std::int64_t stride;
  int length;
  Boundary boundary;
  int next;
  const float* at = line + (next * stride);

  template <int kCount>
  __device__ __forceinline__ void read(float* values) {
    const auto bits_below = [&](int end) { return (1U << min(max(end - next, 0), kCount)) - 1; };
    // Before the start, the whole length less `next` could overflow.
    const unsigned inside = bits_below(next < 0 ? min(length, kCount) : length) & ~bits_below(0);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if constexpr (kZerosOutside) {
        values[i] = ((inside >> i) & 1U) != 0 ? *at : 0;
        at += stride;
        if constexpr (kIsGlobal) at = opaque_pointer(at);
      } else {
        values[i] = line[fold(next + i, length, boundary) * stride];
      }
    }
    next += kCount;
  }
};

/// Computes the filter's sums for one run, from a sliding window of inputs in registers.
template <class Reader>
class Correlation {
 public:
  __device__ Correlation(const Kernel& kernel, Reader reader) : kernel_(kernel), reader_(reader) {}

  __device__ __forceinline__ Run finish() {
    reader_.template read<kRun - 1>(shared_);
    int left = 2 * kernel_.radius;
#pragma unroll 1
    for (; left >= kRun; left -= kRun) add<kRun>();
    if (left >= 8) add<8>();
    if (left % 8 >= 4) add<4>();
    if (left % 4 != 0) add<2>();
    add<1>();
    return sums_;
  }

 private:
  /// With no branch among the taps, all their reads are in flight together.
  template <int kTaps>
  __device__ __forceinline__ void add() {
    float window[kRun - 1 + kTaps];
#pragma unroll
    for (int i = 0; i < kRun - 1; ++i) window[i] = shared_[i];
    reader_.template read<kTaps>(window + kRun - 1);
#pragma unroll
    for (int tap = 0; tap < kTaps; ++tap) {
      const float2 pair = kTaps > 1
                              ? __ldg(reinterpret_cast<const float2*>(kernel_.weights) + (tap / 2))
                              : float2{__ldg(kernel_.weights)};
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums_[i] += (tap % 2 == 0 ? pair.x : pair.y) * window[tap + i];
    }
    kernel_.weights += kTaps;
#pragma unroll
    for (int i = 0; i < kRun - 1; ++i) shared_[i] = window[i + kTaps];
  }

  Kernel kernel_;
  Reader reader_;
  Run sums_{};
  float shared_[kRun - 1];
};

/// Filters the `kRun` positions of a line from `first` on.
template <bool kZeros, bool kIsGlobal = true>
__device__ __forceinline__ Run filter_run(const Kernel& kernel, Boundary boundary, int length,
                                          int first, const float* line, std::int64_t stride) {
  return Correlation(kernel, LineReader<kZeros, kIsGlobal>{line, stride, length, boundary,
                                                           first - kernel.radius})
      .finish();
}

__device__ __forceinline__ void store(const Run& run, int count, float* to, std::int64_t stride) {
  if (stride == 1 && count >= kRun && reinterpret_cast<std::uintptr_t>(to) % sizeof(float4) == 0) {
#pragma unroll
    for (int i = 0; i < kRun; i += 4)
      *reinterpret_cast<float4*>(to + i) = {run[i], run[i + 1], run[i + 2], run[i + 3]};
    return;
  }
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    if (i < count) to[i * stride] = run[i];
  }
}

template <bool kZeros>
__global__ void __launch_bounds__(kBlockThreads, kZeros ? 4 : 3)
    axis_kernel(const __grid_constant__ JobTable<Pass, 48> table) {
  const auto share = table.share();
  const Pass& pass = share.job;
  unsigned line = (share.block * kBlockThreads) + threadIdx.x;
  const auto across = static_cast<unsigned>(pass.by_stride.split(line));
  const int first = kRun * pass.by_runs.split(line);
  if (line >= pass.lines) return;

  const std::int64_t stride = pass.stride;
  const std::int64_t start = (line * stride * pass.length) + across;
  const Run run = filter_run<kZeros>(pass.kernel, pass.boundary, pass.length, first,
                                     pass.source + start, stride);
  store(run, pass.length - first, pass.target + start + (first * stride), stride);
}

template <bool kZeros>
__global__ void __launch_bounds__(kBlockThreads, kZeros ? 4 : 3)
    plane_kernel(const __grid_constant__ JobTable<PlanePass, 32> table) {
  __shared__ float held[PlanePass::kHeld];
  const auto share = table.share();
  const PlanePass& pass = share.job;
  const Pass& down = pass.down;
  const auto width = static_cast<int>(down.stride);
  const int pitch = PlanePass::pitch(width);

  for (unsigned n = threadIdx.x; n < pass.bands * width; n += kBlockThreads) {
    unsigned band = n;
    const int column = down.by_stride.split(band);
    unsigned plane = (share.block * pass.bands) + band;
    const int top = kRun * down.by_runs.split(plane);
    if (plane >= down.lines) break;
    const float* source = down.source + (plane * down.stride * down.length) + column;
    const Run run =
        filter_run<kZeros>(down.kernel, down.boundary, down.length, top, source, down.stride);
#pragma unroll
    for (int i = 0; i < kRun; ++i) held[(((band * kRun) + i) * pitch) + column] = run[i];
  }
  __syncthreads();
  for (unsigned n = threadIdx.x; n < pass.bands * kRun * pass.runs_in_row; n += kBlockThreads) {
    unsigned run_in_row = n;
    const unsigned row = pass.by_rows.split(run_in_row);
    const int left = kRun * static_cast<int>(run_in_row);
    unsigned plane = (share.block * pass.bands) + (row / kRun);
    const int y = (kRun * down.by_runs.split(plane)) + static_cast<int>(row % kRun);
    if (plane >= down.lines || y >= down.length) continue;
    const Run run = filter_run<kZeros, /*kIsGlobal=*/false>(pass.across, down.boundary, width, left,
                                                            held + (row * pitch), 1);
    store(run, width - left,
          down.target + (((std::int64_t{plane} * down.length) + y) * width) + left, 1);
  }
}

std::int64_t product(std::span<const int> sizes) {
  std::int64_t result = 1;
  for (const int size : sizes) result *= size;
  return result;
}

bool goes_by_planes(const FilterJob& job) {
  return job.kernels[1].weights != nullptr && job.kernels[2].weights != nullptr &&
         PlanePass::pitch(job.shape[3]) <= PlanePass::kHeld / kRun;
}

int count_passes(const FilterJob& job) {
  const auto axes = std::ranges::count_if(
      job.kernels, [](const Kernel& kernel) { return kernel.weights != nullptr; });
  return static_cast<int>(axes) - (goes_by_planes(job) ? 1 : 0);
}

PlanePass by_planes(const Pass& down, const Kernel& across) {
  const auto width = static_cast<int>(down.stride);
  const int bands = PlanePass::kHeld / (kRun * PlanePass::pitch(width));
  return {down, across, static_cast<int>(runs_in(width)), bands, Divisor(bands * kRun)};
}

std::int64_t scratch_for(const FilterJob& job) {
  return count_passes(job) > 1 ? (product(job.shape) + kRun - 1) / kRun * kRun : 0;
}

}  // namespace

void FilterJob::run(CudaBackend& backend, std::span<const FilterJob> jobs) {
  std::int64_t scratch_size = 0;
  for (const FilterJob& job : jobs) scratch_size += scratch_for(job);
  const Tensor scratch = backend.empty({scratch_size}, DType::kFloat32);

  std::array<std::vector<Pass>, 3> rounds;
  std::vector<PlanePass> planes;
  auto* spare = scratch.data<float>();
  for (const FilterJob& job : jobs) {
    const float* source = job.source;
    for (int axis = 0, passes_left = count_passes(job); passes_left > 0; ++axis) {
      if (job.kernels[axis].weights == nullptr) continue;
      // The passes take turns between the two arrays, and the last lands in the target.
      float* target = --passes_left % 2 == 0 ? job.target : spare;
      const std::span shape(job.shape);
      const int length = shape[axis + 1];
      const std::int64_t stride = product(shape.subspan(axis + 2));
      const Pass pass{source,       target,          job.kernels[axis],
                      job.boundary, length,          product(shape.first(axis + 1)),
                      stride,       Divisor(stride), Divisor(runs_in(length))};
      if (axis == 1 && goes_by_planes(job)) {
        planes.push_back(by_planes(pass, job.kernels[2]));
      } else {
        rounds[axis].push_back(pass);
      }
      source = target;
    }
    spare += scratch_for(job);
  }
  for (const bool zeros : {true, false}) {
    const auto is_due = [&](const Pass& pass) {
      return (pass.boundary == Boundary::kConstant) == zeros;
    };
    for (const std::vector<Pass>& round : rounds) {
      launch_jobs(backend, "filter", zeros ? axis_kernel<true> : axis_kernel<false>, round,
                  [&](const Pass& pass) {
                    return is_due(pass) ? pass.lines * runs_in(pass.length) * pass.stride : 0;
                  });
    }
    launch_jobs(backend, "filter", zeros ? plane_kernel<true> : plane_kernel<false>, planes,
                [&](const PlanePass& pass) {
                  const std::int64_t bands =
                      is_due(pass.down) ? pass.down.lines * runs_in(pass.down.length) : 0;
                  return (bands + pass.bands - 1) / pass.bands * kBlockThreads;
                });
  }
}

}  // namespace voxaug::detail
