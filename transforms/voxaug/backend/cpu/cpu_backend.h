#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "voxaug/backend/backend.h"
#include "voxaug/backend/threads.h"

namespace voxaug::detail {

/// The CPU's backend. It runs each operation on the thread pool, and returns when it is done.
class CpuBackend final : public Backend {
 public:
  Device device() const override { return Device::cpu(); }
  Tensor empty(const Dims& shape, DType dtype) override { return Tensor::empty(shape, dtype); }
  void upload(void* target, const void* host, std::size_t bytes) override {
    std::memcpy(target, host, bytes);
  }
  void upload_filled(void* target, std::size_t /*bytes*/, const Filler& fill) override {
    fill(target);
  }
  void write(std::uint64_t* target, std::span<const std::uint64_t> words) override {
    std::ranges::copy(words, target);
  }
  void download(void* host, const void* source, std::size_t bytes) override {
    std::memcpy(host, source, bytes);
  }
  std::vector<Tensor> peek(std::span<const Tensor> tensors) override {
    return {tensors.begin(), tensors.end()};
  }
  bool is_capturing() const override { return false; }

  /// How a job is divided among threads: into `count` similar units, each of about `voxels` voxels.
  struct Units {
    std::int64_t count;
    std::int64_t voxels;
  };

  /// One parallel loop over all the jobs, which calls `work(job, first_unit, end_unit)`.
  /// `divide(job)` gives a job's `Units`.
  template <class Jobs, class Divide, class Work>
  void launch(const Jobs& jobs, Divide divide, Work work) {
    constexpr std::int64_t kVoxelsPerTask = 1 << 16;
    struct Task {
      const Jobs::value_type* job;
      std::int64_t first;
      std::int64_t end;
    };
    std::vector<Task> tasks;
    for (const auto& job : jobs) {
      const Units units = divide(job);
      if (units.voxels == 0) continue;
      const std::int64_t step = std::max<std::int64_t>(1, kVoxelsPerTask / units.voxels);
      for (std::int64_t first = 0; first < units.count; first += step) {
        tasks.push_back({&job, first, std::min(first + step, units.count)});
      }
    }
    count_launch();
    parallel_for(std::ssize(tasks),
                 [&](std::int64_t i) { work(*tasks[i].job, tasks[i].first, tasks[i].end); });
  }
  /// One parallel loop that calls `work(x, y)` for each row of a volume of this `shape`.
  template <class Work>
  void launch_rows(const std::array<std::int64_t, 3>& shape, Work work) {
    launch(std::array{Units{.count = shape[0] * shape[1], .voxels = shape[2]}}, std::identity{},
           [&](const Units& /*rows*/, std::int64_t first, std::int64_t end) {
             for (std::int64_t row = first; row < end; ++row)
               work(static_cast<int>(row / shape[1]), static_cast<int>(row % shape[1]));
           });
  }
  /// For an operation that runs its own loops.
  using Backend::count_launch;

 private:
  Concrete concrete() override { return this; }
};

}  // namespace voxaug::detail
