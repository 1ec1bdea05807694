#include <algorithm>
#include <vector>

#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/filter.h"

namespace voxaug::detail {
namespace {

/// A thread writes this many neighbours along the filtered axis, which share what it reads.
constexpr int kRun = 8;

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
  /// Few enough voxels for several blocks to share a multiprocessor.
  static constexpr int kHeld = 6144;

  Pass down;
  Kernel across;
  int runs_in_row;
  int bands;
  Divisor by_runs_in_row;
};

std::int64_t runs_in(int length) { return (std::int64_t{length} + kRun - 1) / kRun; }

using Run = std::array<float, kRun>;

/// `read(i)` gives the value behind the i-th weight of the first sum.
template <class Read>
__device__ __forceinline__ Run correlate(const Kernel& kernel, Read read) {
  const int taps = (2 * kernel.radius) + 1;
  Run sums{};
  Run window;
#pragma unroll
  for (int i = 0; i + 1 < kRun; ++i) window[i] = read(i);
  // The window is a ring, which unrolling keeps in registers.
  for (int first = 0; first < taps; first += kRun) {
#pragma unroll
    for (int tap = 0; tap < kRun; ++tap) {
      if (first + tap >= taps) break;
      window[(tap + kRun - 1) % kRun] = read(first + tap + kRun - 1);
      const float weight = __ldg(kernel.weights + first + tap);
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i] += weight * window[(tap + i) % kRun];
    }
  }
  return sums;
}

/// The results from `first` on, along a line whose i-th value is `at(i)`.
template <class At>
__device__ __forceinline__ Run filter_run(const Kernel& kernel, Boundary boundary, int length,
                                          int first, At at) {
  const int lowest = first - kernel.radius;
  if (boundary != Boundary::kConstant)
    return correlate(kernel, [&](int i) { return at(fold(lowest + i, length, boundary)); });
  return correlate(kernel, [&](int i) {
    const bool inside = static_cast<unsigned>(lowest + i) < static_cast<unsigned>(length);
    return inside ? at(lowest + i) : 0.0F;
  });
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

__global__ void __launch_bounds__(kBlockThreads)
    axis_kernel(const __grid_constant__ JobTable<Pass, 48> table) {
  const auto share = table.share();
  const Pass& pass = share.job;
  unsigned line = (share.block * kBlockThreads) + threadIdx.x;
  const auto across = static_cast<unsigned>(pass.by_stride.split(line));
  const int first = kRun * pass.by_runs.split(line);
  if (line >= pass.lines) return;

  const std::int64_t stride = pass.stride;
  const std::int64_t start = (line * stride * pass.length) + across;
  const float* source = pass.source + start;
  const Run run = filter_run(pass.kernel, pass.boundary, pass.length, first,
                             [&](std::int64_t i) { return __ldg(source + (i * stride)); });
  store(run, pass.length - first, pass.target + start + (first * stride), stride);
}

__global__ void __launch_bounds__(kBlockThreads)
    plane_kernel(const __grid_constant__ JobTable<PlanePass, 32> table) {
  // A gap after each run keeps the threads of a warp on different banks.
  __shared__ float held[PlanePass::kHeld / kRun * (kRun + 1)];
  const auto share = table.share();
  const PlanePass& pass = share.job;
  const Pass& down = pass.down;
  const auto width = static_cast<int>(down.stride);
  const auto cell = [&](unsigned row, unsigned column) -> float& {
    return held[(row * pass.runs_in_row * (kRun + 1)) + column + (column / kRun)];
  };

  for (unsigned n = threadIdx.x; n < pass.bands * width; n += kBlockThreads) {
    unsigned band = n;
    const int column = down.by_stride.split(band);
    unsigned plane = (share.block * pass.bands) + band;
    const int top = kRun * down.by_runs.split(plane);
    if (plane >= down.lines) break;
    const float* source = down.source + (plane * down.stride * down.length) + column;
    const Run run = filter_run(down.kernel, down.boundary, down.length, top,
                               [&](std::int64_t i) { return __ldg(source + (i * width)); });
#pragma unroll
    for (int i = 0; i < kRun; ++i) cell((band * kRun) + i, column) = run[i];
  }
  __syncthreads();
  for (unsigned n = threadIdx.x; n < pass.bands * kRun * pass.runs_in_row; n += kBlockThreads) {
    unsigned row = n;
    const int left = kRun * pass.by_runs_in_row.split(row);
    unsigned plane = (share.block * pass.bands) + (row / kRun);
    const int y = (kRun * down.by_runs.split(plane)) + static_cast<int>(row % kRun);
    if (plane >= down.lines || y >= down.length) continue;
    const Run run =
        filter_run(pass.across, down.boundary, width, left, [&](auto i) { return cell(row, i); });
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
         job.shape[3] <= PlanePass::kHeld / kRun;
}

int count_passes(const FilterJob& job) {
  const auto axes = std::ranges::count_if(
      job.kernels, [](const Kernel& kernel) { return kernel.weights != nullptr; });
  return static_cast<int>(axes) - (goes_by_planes(job) ? 1 : 0);
}

PlanePass by_planes(const Pass& down, const Kernel& across) {
  const auto runs = static_cast<int>(runs_in(static_cast<int>(down.stride)));
  return {down, across, runs, PlanePass::kHeld / (kRun * kRun * std::max(runs, 1)), Divisor(runs)};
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
  for (const std::vector<Pass>& round : rounds) {
    launch_jobs(backend, "filter", axis_kernel, round,
                [](const Pass& pass) { return pass.lines * runs_in(pass.length) * pass.stride; });
  }
  launch_jobs(backend, "filter", plane_kernel, planes, [](const PlanePass& pass) {
    const std::int64_t bands = pass.down.lines * runs_in(pass.down.length);
    return (bands + pass.bands - 1) / pass.bands * kBlockThreads;
  });
}

}  // namespace voxaug::detail
