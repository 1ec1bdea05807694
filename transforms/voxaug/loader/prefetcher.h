#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace voxaug::detail {

/// Prefetches: computes `make(0)`, `make(1)` and so on in advance, and returns the results in
/// order.
class Prefetcher {
 public:
  using Result = std::shared_ptr<void>;
  using Task = std::function<void()>;

  struct Work {
    std::int64_t count = 0;
    /// The number of worker threads. With 0, `next` does the work itself until `start` is called.
    int threads = 0;
    /// How many results may be under way or waiting.
    std::int64_t depth = INT32_MAX;
    std::function<Result(std::int64_t)> make;
    /// Wraps each thread's work: it sets up whatever the thread needs, and then calls the task.
    std::function<void(const Task&)> wrapper;
  };

  explicit Prefetcher(Work work);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// Starts worker threads for the remaining results, unless there are some already. Call it from
  /// the thread that calls `next`.
  void start(int threads);
  bool has_ended() const;
  /// Returns the next result, or throws what `make` threw for it. While it waits it calls `poll`
  /// periodically, which may throw too.
  Result next(const Task& poll);
  /// Waits for the results that are under way, and drops them all. Any thread may call it.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// While this object exists, the current thread is marked as one that may hold a loader's locks.
class WorkScope {
 public:
  /// `poll` throws if the work is no longer wanted.
  explicit WorkScope(Prefetcher::Task poll);
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope();

  static bool is_marked();
  /// Calls the `poll` of this thread's innermost `WorkScope`. Use it during a long wait.
  static void poll();

 private:
  Prefetcher::Task poll_;
  const WorkScope* outer_;
};

/// Throws the error for a process that was forked while a loader's threads ran. The child lacks
/// those threads, but inherits their locks.
[[noreturn]] void refuse_after_fork();

}  // namespace voxaug::detail
