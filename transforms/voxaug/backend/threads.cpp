#include "voxaug/backend/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "voxaug/core/error.h"

namespace voxaug {
namespace {

constexpr int kMostThreads = 1024;

int default_thread_count() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): read once.
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const auto count = std::strtol(text, nullptr, 10);
    if (count > 0 && count <= kMostThreads) return static_cast<int>(count);
  }
#ifdef __linux__
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::atomic<int>& thread_count() {
  static std::atomic<int> count = default_thread_count();
  return count;
}

/// Sets the default floating-point environment for a scope: round to nearest, and keep subnormal
/// numbers. A program linked with -ffast-math flushes those to zero.
class StandardArithmetic {
 public:
  StandardArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  StandardArithmetic(const StandardArithmetic&) = delete;
  StandardArithmetic& operator=(const StandardArithmetic&) = delete;
  ~StandardArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

/// The tasks of one `parallel_for`, which threads take one at a time.
class Loop {
 public:
  Loop(std::int64_t count, const std::function<void(std::int64_t)>& task)
      : count_(count), task_(&task) {}

  void work() {
    const StandardArithmetic arithmetic;
    try {
      for (std::int64_t i = next_++; i < count_; i = next_++) (*task_)(i);
    } catch (...) {
      next_ = count_;
      if (!failed_.test_and_set()) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::int64_t count_;
  const std::function<void(std::int64_t)>* task_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic_flag failed_;
  std::exception_ptr error_;
};

class Pool {
 public:
  /// A forked child has none of the threads and perhaps a held lock, so it starts a new pool.
  /// Pools are never destroyed: their threads may outlive `main`.
  static Pool& instance() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void run(Loop& loop, int helpers) {
    const bool shared = offer(loop, helpers);
    loop.work();
    if (!shared) return;
    std::unique_lock lock(mutex_);
    vacancies_ = 0;
    finished_.wait(lock, [this] { return working_ == 0; });
    loop_ = nullptr;
  }

 private:
  bool offer(Loop& loop, int helpers) {
    {
      const std::scoped_lock lock(mutex_);
      if (loop_ != nullptr) return false;
      try {
        for (; threads_ < helpers; ++threads_) std::thread([this] { serve(); }).detach();
      } catch (const std::system_error&) {
        helpers = threads_;  // The system allows no more threads; those we have will do.
      }
      loop_ = &loop;
      vacancies_ = helpers;
    }
    offered_.notify_all();
    return true;
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "voxaug-pool");
    std::unique_lock lock(mutex_);
    while (true) {
      offered_.wait(lock, [this] { return vacancies_ > 0; });
      --vacancies_;
      ++working_;
      Loop* loop = loop_;
      lock.unlock();
      loop->work();
      lock.lock();
      if (--working_ == 0) finished_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable finished_;
  Loop* loop_ = nullptr;
  int threads_ = 0;
  int vacancies_ = 0;
  int working_ = 0;
};

}  // namespace

void set_num_threads(int count) {
  detail::require(count >= 1 && count <= kMostThreads, "set_num_threads: expected 1 to ",
                  kMostThreads, " threads, got ", count);
  thread_count() = count;
}

int num_threads() { return thread_count(); }

void detail::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  Loop loop(count, task);
  const auto helpers = static_cast<int>(std::min<std::int64_t>(count, num_threads()) - 1);
  if (helpers > 0) {
    Pool::instance().run(loop, helpers);
  } else {
    loop.work();
  }
  loop.rethrow();
}

}  // namespace voxaug
