// The usual warp goes by lines, where each point is the last plus a step. sample.cuh does the
// others.

#include "line.cuh"
#include "sample.cuh"
#include "voxaug/kernels/warp.h"

namespace voxaug::detail {
namespace {

template <bool kDisplaced, class Sample, class Read>
__device__ __forceinline__ void take_warped(Line& line, const WarpJob& job, const LineCut& cut,
                                            Sample fill, const Read& read, bool is_short) {
  Point point = job.straight_point(line.first());
  Point step = job.steps[cut.axis - 1];
  for (std::int64_t& along : step) along *= cut.skip;
  const Displacement& displacement = job.displacement;
  const Displacement::Place first = displacement.place_of(line.first());
  const Displacement::Place onward = displacement.place_of(line.step());
  Displacement::Segment segment;
  const auto next = [&](int n) {
    Point moved = point;
    if constexpr (kDisplaced) {
      // Voxels past the end of the line take the last one's vector.
      const int along = min(n, line.count() - 1);
      job.displace(moved,
                   {first.vector + (along * onward.vector), first.knot + (along * onward.knot)},
                   segment);
      if (onward.vector != 0) segment.planes = Displacement::Segment::kNone;
    }
    const Sample sample = read(moved, fill);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) point[axis] += step[axis];
    return sample;
  };
  if (!kDisplaced && is_short && job.reader.boundary == Boundary::kConstant)
    return line.take<Line::kLength>(next);
  line.take<kDisplaced && std::is_integral_v<Sample> ? 4 : 1>(next);
}

template <bool kPlain, bool kDisplaced>
__global__ void __launch_bounds__(kBlockThreads, kPlain && !kDisplaced ? 4 : 3)
    warp_kernel(const __grid_constant__ JobTable<Lined<WarpJob>, 32> table) {
  const auto share = table.share();
  const WarpJob& job = share.job.job;
  Line line(job.output, share.job.cut, share.block);
  if (!line.exists()) return;
  job.visit_cell_reader<int>(line.channel(), [&](auto fill, const auto& read, auto is_short) {
    take_warped<kDisplaced>(line, job, share.job.cut, fill, read, is_short);
  });
  line.finish<kPlain>(job.sample_type());
}

bool is_usual(const WarpJob& job) {
  return job.reader.rim == Rim::kOpen && job.reads_near_cells() &&
         LineCut::fits(job.output, job.sample_type());
}

}  // namespace

void WarpJob::run(CudaBackend& backend, std::span<const WarpJob> jobs) {
  const auto launch_lines = [&](auto kernel, bool straight) {
    launch_jobs(backend, "warp", kernel, jobs,
                [&](const WarpJob& job, Lined<WarpJob>& lined) -> std::int64_t {
                  if (!is_usual(job) || job.is_straight() != straight) return 0;
                  lined.job = job;
                  return lined.cut.cut(job.output, LineCut::best_axis(job.output));
                });
  };
  const bool plain = are_plain(jobs);
  launch_lines(plain ? warp_kernel<true, false> : warp_kernel<false, false>, true);
  launch_lines(plain ? warp_kernel<true, true> : warp_kernel<false, true>, false);
  launch_sampling(backend, "warp", jobs, [](const WarpJob& job) { return !is_usual(job); });
}

}  // namespace voxaug::detail
