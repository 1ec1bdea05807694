#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace voxaug::detail {

/// Gives the results of `make(0)`, `make(1)` and so on in order, and makes them in advance.
class Ahead {
 public:
  using Result = std::shared_ptr<void>;
  using Task = std::function<void()>;

  struct Work {
    std::int64_t count = 0;
    /// With none, `next` does the work, until `start` is called.
    int threads = 0;
    /// How many results may be under way or waiting.
    std::int64_t depth = INT32_MAX;
    std::function<Result(std::int64_t)> make;
    /// Calls the task that does a thread's work, with whatever that thread needs set up.
    std::function<void(const Task&)> around;
  };

  explicit Ahead(Work work);
  Ahead(const Ahead&) = delete;
  Ahead& operator=(const Ahead&) = delete;
  ~Ahead();

  /// Leaves the rest to threads, unless it has some. For the thread that calls `next`.
  void start(int threads);
  bool has_ended() const;
  /// Throws what `make` threw. Calls `poll` now and then while it waits, which may throw too.
  Result next(const Task& poll);
  /// Waits for the results that are under way, and drops them all. Any thread may call it.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Marks the thread, while it exists, as one that may hold a loader's locks.
class Working {
 public:
  /// `poll` throws if the work is no longer wanted.
  explicit Working(Ahead::Task poll);
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working();

  static bool is_marked();
  /// For a long wait: calls the innermost `poll`.
  static void poll();

 private:
  Ahead::Task poll_;
  const Working* outer_;
};

/// In a process that was forked while a loader's threads ran. It lacks them, but has their locks.
[[noreturn]] void refuse_after_fork();

}  // namespace voxaug::detail
