#include "voxaug/kernels/equalise.h"

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void EqualiseJob::run(CpuBackend& backend, std::span<const EqualiseJob> jobs) {
  for (const EqualiseJob& job : jobs) {
    std::vector<Count> counts(job.bins);
    // Each piece has its own histogram, so a piece is made much longer than the number of bins.
    const std::int64_t piece = std::max(job.bins, 1 << 12) * std::int64_t{16};
    const CpuBackend::Units pieces{(job.count + piece - 1) / piece, piece};
    const auto work = [&](const EqualiseJob own, std::int64_t first, std::int64_t end) {
      std::vector<unsigned> part(own.bins);
      own.tally(first * piece, std::min(end * piece, own.count), 1, [&](int bin) { ++part[bin]; });
      for (int bin = 0; bin < own.bins; ++bin) SharedCount{counts[bin]}.add(part[bin]);
    };
    backend.launch(std::span(&job, 1), [&](const EqualiseJob&) { return pieces; }, work);
    job.finish(counts.data());
  }
}

}  // namespace voxaug::detail
