// The usual warp is computed by lines (line.cuh), where each point is the previous one plus a step.
// sample.cuh handles all other cases.

#include <functional>
#include <vector>

#include "line.cuh"
#include "sample.cuh"
#include "voxaug/kernels/gather.h"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {
namespace {

/// What displaces the points of a line.
enum class Field : std::uint8_t { kNone, kDense, kKnotted };

Field field_of(const WarpJob& job) {
  if (job.is_straight()) return Field::kNone;
  return job.displacement.knots == nullptr ? Field::kDense : Field::kKnotted;
}

/// Gives a function `(point, n)` that displaces the points of a line in turn. Those past its end
/// take the last one's vector.
template <Field kField>
__device__ __forceinline__ auto displacer(const WarpJob& job, const Line& line) {
  const Displacement& displacement = job.displacement;
  const Displacement::Place first = displacement.place_of(line.first());
  const Displacement::Place onward = displacement.place_of(line.step());
  if constexpr (kField == Field::kNone) {
    return [](Point&, int) {};
  } else if constexpr (kField == Field::kDense) {
    // Each vector is read a turn ahead, since the voxels' reads must wait for it.
    const float* place = displacement.field + first.vector;
    return [&, onward, place, vector = displacement.vector_at(place, job.absent_axes)](
               Point& point, int n) mutable {
      const Displacement::Shift shift = displacement.shift_by(vector);
      if (n + 1 < line.count())
        vector = displacement.vector_at(place += onward.vector, job.absent_axes);
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) point[axis] += static_cast<std::int64_t>(shift[axis]);
    };
  } else {
    return [&, first, onward, segment = Displacement::Segment{}](Point& point, int n) mutable {
      const int along = min(n, line.count() - 1);
      job.displace(point,
                   {first.vector + (along * onward.vector), first.knot + (along * onward.knot)},
                   segment);
      if (onward.vector != 0) segment.planes = Displacement::Segment::kNone;
    };
  }
}

template <Field kField, class Sample, class Read>
__device__ __forceinline__ void take_warped(Line& line, const WarpJob& job, const LineCut& cut,
                                            Sample fill, const Read& read, bool is_short) {
  Point point = job.straight_point(line.first());
  Point step = job.steps[cut.axis - 1];
  for (std::int64_t& along : step) along *= cut.skip;
  auto displace = displacer<kField>(job, line);
  const auto next = [&](int n, Boundary boundary) {
    Point moved = point;
    displace(moved, n);
    const Sample sample = read(moved, fill, boundary);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) point[axis] += step[axis];
    return sample;
  };
  if (kField == Field::kNone && is_short && job.reader.boundary == Boundary::kConstant) {
    return line.take<std::is_integral_v<Sample> ? Line::kLength : 4>(
        [&](int n) { return next(n, Boundary::kConstant); });
  }
  line.take<kField != Field::kNone && std::is_integral_v<Sample> ? 4 : 1>(
      [&](int n) { return next(n, job.reader.boundary); });
}

template <Field kField, int kCapacity = kBatchJobs>
__global__ void __launch_bounds__(kBlockThreads, kField == Field::kNone ? 4 : 3)
    warp_kernel(const __grid_constant__ JobTable<LineJob<WarpJob>, kCapacity> table) {
  const auto share = table.share();
  const WarpJob& job = share.job.job;
  Line line(job.output, share.job.cut, share.block);
  if (!line.exists()) return;
  job.visit_cell_reader<int>(line.channel(), [&](auto fill, const auto& read, auto is_short) {
    take_warped<kField>(line, job, share.job.cut, fill, read, is_short);
  });
  line.finish</*kPlain=*/true>(job.sample_type());
}

bool is_usual(const WarpJob& job) {
  return job.reader.out_of_bounds == OutOfBounds::kKeep && job.reads_near_cells() &&
         LineCut::fits(job.output, job.sample_type());
}

/// Takes a job's program from it, and returns a job that runs that on the bare samples. One kernel
/// for both would outgrow the registers and the instruction cache, and be the slower.
GatherJob split_off_program(WarpJob& job, CudaBackend& backend, std::vector<Tensor>& scratch) {
  const Output whole = job.output;
  Output& bare = job.output;
  bare = {
      .data = whole.data, .dtype = job.sample_type(), .axes = whole.axes, .strides = whole.strides};
  if (size_of(bare.dtype) != size_of(whole.dtype)) {
    const auto& axes = whole.axes;
    const Tensor& samples = scratch.emplace_back(
        backend.empty({axes[0].size, axes[1].size, axes[2].size, axes[3].size}, bare.dtype));
    bare.data = samples.data();
    std::ranges::copy(samples.strides(), bare.strides.begin());
  }
  return {.source = bare.data, .dtype = bare.dtype, .strides = bare.strides, .output = whole};
}

}  // namespace

void WarpJob::run(CudaBackend& backend, std::span<const WarpJob> jobs) {
  // Filled as the jobs are launched.
  std::vector<GatherJob> programs;
  std::vector<Tensor> scratch;
  const auto launch_lines = [&](auto kernel, Field field, const auto& some) {
    launch_jobs(backend, "warp", kernel, some,
                [&](const WarpJob& job, LineJob<WarpJob>& line_job) -> std::int64_t {
                  if (!is_usual(job) || field_of(job) != field) return 0;
                  line_job.job = job;
                  if (!job.output.program.is_plain())
                    programs.push_back(split_off_program(line_job.job, backend, scratch));
                  return line_job.cut.cut(job.output, LineCut::best_axis(job.output));
                });
  };
  // The smaller table fits a quarter of a batch, which is what an affine chain launches at once.
  if (constexpr int kQuarter = kBatchJobs / 4; jobs.size() <= kQuarter) {
    launch_lines(warp_kernel<Field::kNone, kQuarter>, Field::kNone, jobs);
  } else {
    launch_lines(warp_kernel<Field::kNone>, Field::kNone, jobs);
  }
  // Jobs are sorted by displacement field, so an image and its label share it in the cache.
  std::vector<std::reference_wrapper<const WarpJob>> dense;
  std::ranges::copy_if(jobs, std::back_inserter(dense),
                       [](const WarpJob& job) { return field_of(job) == Field::kDense; });
  std::ranges::sort(dense, {}, [](const WarpJob& job) { return job.displacement.field; });
  launch_lines(warp_kernel<Field::kDense>, Field::kDense, dense);
  launch_lines(warp_kernel<Field::kKnotted>, Field::kKnotted, jobs);
  launch_sampling(backend, "warp", jobs, [](const WarpJob& job) { return !is_usual(job); });
  if (!programs.empty()) GatherJob::run(backend, programs);
}

}  // namespace voxaug::detail
