#include "voxaug/loader/prefetcher.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "voxaug/core/error.h"

namespace voxaug::detail {

namespace {

thread_local const WorkScope* innermost_work = nullptr;

}  // namespace

struct Prefetcher::State {
  struct Outcome {
    Result result;
    std::exception_ptr error;
  };

  /// Results are destroyed outside the lock, because a destructor may need Python's GIL.
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      wanted.wait(lock, [this] { return is_stopped || started - taken < work.depth; });
      if (is_stopped || started == work.count) return;
      const std::int64_t number = started++;
      lock.unlock();
      Outcome outcome;
      try {
        outcome.result = work.make(number);
      } catch (...) {
        outcome.error = std::current_exception();
      }
      lock.lock();
      outcomes.emplace(number, std::move(outcome));
      if (number == taken) made.notify_one();
    }
  }

  void run_thread() {
    pthread_setname_np(pthread_self(), "voxaug-loader");
    const WorkScope scope([this] {
      const std::scoped_lock lock(mutex);
      require(!is_stopped, "Loader: this pass has been stopped");
    });
    try {
      work.wrapper([this] { serve(); });
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  }

  Work work;
  pid_t process = getpid();
  std::mutex mutex;
  std::condition_variable wanted;
  std::condition_variable made;
  std::int64_t started = 0;
  std::int64_t taken = 0;
  bool is_stopped = false;
  std::map<std::int64_t, Outcome> outcomes;
  /// The error of a thread that could not be set up.
  std::exception_ptr failure;
  std::mutex joining;
  std::vector<std::thread> threads;
};

Prefetcher::Prefetcher(Work work) : state_(std::make_unique<State>()) {
  state_->work = std::move(work);
  start(std::exchange(state_->work.threads, 0));
}

void Prefetcher::start(int threads) {
  State& state = *state_;
  if (threads == 0 || state.work.threads > 0) return;
  if (state.process != getpid()) refuse_after_fork();
  state.work.threads = threads;
  state.started = state.taken;
  try {
    const std::scoped_lock lock(state.joining);
    for (int k = 0; k < std::min<std::int64_t>(threads, state.work.count - state.taken); ++k)
      state.threads.emplace_back(&State::run_thread, &state);
  } catch (...) {
    stop();
    throw;
  }
}

Prefetcher::~Prefetcher() {
  stop();
  if (state_->process != getpid()) std::ignore = state_.release();  // Forked: no threads to join.
}

bool Prefetcher::has_ended() const { return state_->taken == state_->work.count; }

Prefetcher::Result Prefetcher::next(const Task& poll) {
  State& state = *state_;
  Result result;
  if (state.work.threads == 0) {
    const WorkScope scope(poll);
    state.work.wrapper([&] { result = state.work.make(state.taken++); });
    return result;
  }
  if (state.process != getpid()) refuse_after_fork();
  std::unique_lock lock(state.mutex);
  while (!state.made.wait_for(lock, std::chrono::milliseconds(50),
                              [&] { return state.outcomes.contains(state.taken); })) {
    if (state.failure) std::rethrow_exception(state.failure);
    require(!state.is_stopped, "Loader: this pass has been stopped");
    lock.unlock();
    poll();
    lock.lock();
  }
  const State::Outcome outcome = std::move(state.outcomes.extract(state.taken++).mapped());
  lock.unlock();
  state.wanted.notify_one();
  if (outcome.error) std::rethrow_exception(outcome.error);
  return outcome.result;
}

void Prefetcher::stop() {
  if (state_->process != getpid()) return;
  {
    const std::scoped_lock lock(state_->mutex);
    state_->is_stopped = true;
  }
  state_->wanted.notify_all();
  const std::scoped_lock lock(state_->joining);
  if (state_->threads.empty()) return;
  for (std::thread& thread : std::exchange(state_->threads, {})) thread.join();
  state_->work.make = nullptr;
  std::map<std::int64_t, State::Outcome> unwanted;
  const std::scoped_lock again(state_->mutex);
  unwanted.swap(state_->outcomes);
}

WorkScope::WorkScope(Prefetcher::Task poll)
    : poll_(std::move(poll)), outer_(std::exchange(innermost_work, this)) {}

WorkScope::~WorkScope() { innermost_work = outer_; }

bool WorkScope::is_marked() { return innermost_work != nullptr; }

void WorkScope::poll() {
  if (is_marked()) innermost_work->poll_();
}

void refuse_after_fork() {
  fail(ErrorKind::kUnsupported,
       "Loader: this process was forked within an epoch, and lacks the loader's threads; fork "
       "between epochs, or use a copy.copy of the loader");
}

}  // namespace voxaug::detail
