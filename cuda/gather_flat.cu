// Noise, powers and the like on a whole float32 array, as after a filter or a warp. With no axes to
// walk, the program has all the registers.

#include "gather_flat.cuh"

#include "quad.cuh"
#include "voxaug/cuda/job_table.cuh"
#include "voxaug/kernels/interpreter.h"

namespace voxaug::detail {
namespace {

constexpr int kFlatQuads = 4;
constexpr int kFlatValues = kFlatQuads * kQuad;

struct FlatGather {
  const float* source;
  /// 1, or 0 for a source of one value.
  int source_stride;
  float* target;
  std::int64_t count;
  std::int64_t first_number;
  Program program;
};

__global__ void __launch_bounds__(kBlockThreads, 3)
    flat_kernel(const __grid_constant__ JobTable<FlatGather, 16> table) {
  const auto [job, block] = table.share();
  const std::int64_t first =
      (std::int64_t{block} * kBlockThreads * kFlatValues) + (threadIdx.x * kQuad);
  const auto left =
      static_cast<int>(min(job.count - first, std::int64_t{kBlockThreads * kFlatValues}));
  if (left <= 0) return;
  const auto place = [](int i) { return (i / kQuad * kBlockThreads * kQuad) + (i % kQuad); };

  float values[kFlatValues] = {};
  const float* source = job.source + (first * job.source_stride);
#pragma unroll
  for (int i = 0; i < kFlatValues; i += kQuad)
    load_quad(source + (place(i) * job.source_stride), job.source_stride, values + i,
              left - place(i));
  // Voxels past the end repeat the last's number, and are not written.
  run_program<kFlatValues>(
      job.program, values, kFlatValues, [&](unsigned i) { return place(i) >= left; },
      [&, number = job.first_number + first](unsigned i) {
        return number + min(place(i), left - 1);
      });
#pragma unroll
  for (int i = 0; i < kFlatValues; i += kQuad)
    store_quad(job.target + first + place(i), values + i, left - place(i));
}

}  // namespace

bool is_flat(const GatherJob& job) {
  const Output& output = job.output;
  if (job.dtype != DType::kFloat32 || output.dtype != DType::kFloat32 ||
      output.lane != LaneKind::kFloat || output.is_padded() || output.program.is_plain())
    return false;
  const auto run_through = [&](const auto& strides, std::int64_t step) {
    for (int axis = kJobRank - 1; axis >= 0; step *= output.axes[axis--].size) {
      if (output.axes[axis].size > 1 && strides[axis] != step) return false;
    }
    return true;
  };
  const auto needs_numbers = [](const Instruction& step) {
    return step.operand.differs_by_voxel();
  };
  return run_through(output.strides, 1) &&
         (run_through(job.strides, 1) || run_through(job.strides, 0)) &&
         (std::ranges::none_of(output.program, needs_numbers) ||
          run_through(output.number_strides, 1));
}

void launch_flat(CudaBackend& backend, std::span<const GatherJob> jobs) {
  launch_jobs(backend, "gather", flat_kernel, jobs,
              [](const GatherJob& job, FlatGather& flat) -> std::int64_t {
                if (!is_flat(job)) return 0;
                const Output& output = job.output;
                flat = {.source = static_cast<const float*>(job.source),
                        .source_stride = 0,
                        .target = static_cast<float*>(output.data),
                        .count = 1,
                        .first_number = output.first_number,
                        .program = output.program};
                for (int axis = 0; axis < kJobRank; ++axis) {
                  flat.count *= output.axes[axis].size;
                  if (output.axes[axis].size > 1 && job.strides[axis] != 0) flat.source_stride = 1;
                }
                return (flat.count + kFlatValues - 1) / kFlatValues;
              });
}

}  // namespace voxaug::detail
