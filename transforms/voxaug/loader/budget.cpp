#include "voxaug/loader/budget.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "voxaug/backend/cuda_driver.h"

namespace voxaug::detail {
namespace {

double memory_of_rank(const LoaderOptions& options) {
  constexpr int kMostRanksOfMachine = 8;
  return memory_limit() /
         options.local_world_size.value_or(std::min(options.world_size, kMostRanksOfMachine));
}

}  // namespace

double memory_limit(const std::filesystem::path& root) {
  double lowest =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "number:controllers:path". With cgroup v2 there is one line, without controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && controllers.find("memory") == std::string::npos) continue;
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& part : std::filesystem::path(path)) {
      folder /= part.relative_path();
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        if (double limit = 0; std::ifstream(folder / name) >> limit)
          lowest = std::min(lowest, limit);
      }
    }
  }
  return lowest;
}

double host_budget_of(const LoaderOptions& options) {
  return options.host_budget ? *options.host_budget : memory_of_rank(options) / 2;
}

// Pinned memory cannot be swapped, and some systems pin no more than half of what they have.
double pinned_budget_of(const LoaderOptions& options) { return memory_of_rank(options) / 4; }

double gpu_budget_of(const LoaderOptions& options) {
  if (options.device.is_host()) return 0;
  // Training needs most of the GPU.
  return options.gpu_budget ? *options.gpu_budget
                            : static_cast<double>(free_memory(options.device.index)) / 4;
}

}  // namespace voxaug::detail
