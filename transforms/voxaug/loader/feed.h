#pragma once

#include <mutex>
#include <utility>

#include "voxaug/loader/cache.h"
#include "voxaug/loader/order.h"
#include "voxaug/loader/prefetcher.h"

namespace voxaug::detail {

/// The threads of one pass over a loader.
class Pass {
 public:
  Pass(Prefetcher::Work filling, Prefetcher::Work batching)
      : threads_(std::exchange(batching.threads, 0)),
        filling_(std::move(filling)),
        batching_(std::move(batching)) {}

  /// From now on batches are made ahead, if the options allow it. Until then `next` makes them.
  void prefetch() { batching_.start(threads_); }
  bool has_ended() const { return batching_.has_ended(); }
  Prefetcher::Result next(const Prefetcher::Task& poll) { return batching_.next(poll); }
  void stop() {
    filling_.stop();
    batching_.stop();
  }

 private:
  int threads_;
  Prefetcher filling_;
  Prefetcher batching_;
};

/// The part of a loader that C++ and Python share: its cache, its order of cases, and its threads.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  using Prepared = std::vector<std::shared_ptr<const Case>>;
  /// Runs the random steps. No two calls overlap, since they share generators.
  using Make = std::function<Prefetcher::Result(const Visits&, const Prepared&)>;
  /// Called repeatedly while the cache fills, with the numbers of cases done and due. It may throw.
  using Progress = std::function<void(std::int64_t done, std::int64_t total)>;

  /// Fills the cache, as far as the options ask for that.
  Feed(std::shared_ptr<Cases> cases, const LoaderOptions& options, const Progress& progress);

  const Order& order() const { return order_; }
  CachedBytes cached_bytes();

  /// Starts a pass over an epoch, from the batch `first` on. A skipped case is replaced by the next
  /// usable case of the epoch.
  std::unique_ptr<Pass> pass(const Visits& epoch, std::int64_t first, const Make& make);
  /// Makes one batch of `visits`, on this thread.
  Prefetcher::Result replay(const Visits& visits, const Make& make, const Prefetcher::Task& poll);

 private:
  std::vector<std::int64_t> fill(const Progress& progress);
  std::function<void(const Prefetcher::Task&)> thread_wrapper(Cases::Job job) const;
  Prefetcher::Work fetching(std::vector<std::int64_t> indices, int threads);
  /// Makes a batch of the epoch's visits from `first` up to `end`.
  Prefetcher::Result batch(const Visits& epoch, std::size_t first, std::size_t end,
                           const Make& make);
  /// Fetches the case for visit `number` of the epoch. If that case is skipped, `index` becomes the
  /// index of its replacement.
  Cache::Lease lease(const Visits& epoch, std::size_t number, std::int64_t& index);
  void refuse_if_forked_within_pass();

  std::shared_ptr<Cases> cases_;
  LoaderOptions options_;
  int workers_;
  Cache cache_;
  /// Held by each pass with threads, and while a batch is made.
  std::shared_ptr<bool> threads_run_ = std::make_shared<bool>();
  std::atomic<int> process_;
  std::mutex generators_;
  Order order_;
};

}  // namespace voxaug::detail
