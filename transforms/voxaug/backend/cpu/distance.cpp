#include "voxaug/kernels/distance.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void DistanceJob::run(CpuBackend& backend, std::span<const DistanceJob> jobs) {
  for (const DistanceJob& job : jobs) {
    const Tensor squares = backend.empty({job.voxels()}, DType::kFloat32);
    const auto along = [&]<int kAxis>() {
      using Lines = DistanceLines<kAxis>;
      backend.launch(
          std::array{Lines{job, squares.data<float>()}},
          [](const Lines& lines) { return CpuBackend::Units{lines.count(), lines.length()}; },
          [](const Lines lines, std::int64_t first, std::int64_t end) {
            std::vector<Parabola> stack(lines.length());
            for (std::int64_t line = first; line < end; ++line) lines.work(line, stack.data(), 1);
          });
    };
    along.operator()<2>();
    along.operator()<1>();
    along.operator()<0>();
  }
}

}  // namespace voxaug::detail
