#include "voxaug/kernels/percentile.h"

#include <mutex>
#include <vector>

#include "voxaug/backend/cpu/cpu_backend.h"

namespace voxaug::detail {

void PercentileJob::run(CpuBackend& backend, std::span<const PercentileJob> jobs) {
  using Search = PercentileJob::Search;
  std::vector<Search> searches(jobs.size());
  std::mutex adding;
  const auto divide = [](const PercentileJob& job) {
    return CpuBackend::Units{.count = job.count, .voxels = 1};
  };
  for (int pass = 0; pass < PercentileJob::kPasses; ++pass) {
    backend.launch(
        jobs, divide, [&](const PercentileJob& job, std::int64_t first, std::int64_t end) {
          Search& search = searches[&job - jobs.data()];
          const auto prefix = search.prefix;
          Search part{};
          for (const float value : std::span(job.source + first, job.source + end)) {
            part.nans += std::isnan(value) ? 1 : 0;
            PercentileJob::count_value(value, pass, prefix, [&](int wanted, unsigned digit) {
              ++part.counts[wanted][digit];
            });
          }
          const std::scoped_lock lock(adding);
          search.nans += part.nans;
          for (int wanted = 0; wanted < PercentileJob::kWanted; ++wanted) {
            for (int digit = 0; digit < PercentileJob::kDigits; ++digit)
              search.counts[wanted][digit] += part.counts[wanted][digit];
          }
        });
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const auto prefix = searches[i].prefix;
      for (int wanted = 0; wanted < PercentileJob::kWanted; ++wanted)
        jobs[i].narrow(searches[i], prefix, wanted);
      searches[i].counts = {};
    }
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].finish(searches[i]);
}

}  // namespace voxaug::detail
