#include "voxaug/loader/feed.h"

#include <unistd.h>

#include <algorithm>

#include "voxaug/backend/threads.h"

namespace voxaug::detail {
namespace {

/// The limit on the default number of workers. Each holds a whole case, outside the memory budgets.
constexpr int kMostWorkers = 8;

LoaderOptions checked(LoaderOptions options, std::int64_t count) {
  check_options(options, count);
  return options;
}

}  // namespace

Feed::Feed(std::shared_ptr<Cases> cases, const LoaderOptions& options, const Progress& progress)
    : cases_(std::move(cases)),
      options_(checked(options, cases_->size())),
      workers_(options.num_workers.value_or(std::min(num_threads(), kMostWorkers))),
      cache_(*cases_, options),
      process_(getpid()),
      order_(options, fill(progress), cases_->size()) {}

std::function<void(const Prefetcher::Task&)> Feed::thread_wrapper(Cases::Job job) const {
  return [cases = cases_, job](const Prefetcher::Task& work) { cases->on_thread(job, work); };
}

/// Work that brings these cases into the cache. The result for a skipped case is null.
Prefetcher::Work Feed::fetching(std::vector<std::int64_t> indices, int threads) {
  return {.count = std::ssize(indices),
          .threads = threads,
          .make =
              [this, indices = std::move(indices)](std::int64_t k) {
                return cache_.get(indices[k]).prepared ? std::make_shared<bool>() : nullptr;
              },
          .wrapper = thread_wrapper(Cases::Job::kPreparing)};
}

std::vector<std::int64_t> Feed::fill(const Progress& progress) {
  const int step = options_.fixed_shards ? options_.world_size : 1;
  std::vector<std::int64_t> own;
  for (std::int64_t index = options_.rank % step; index < cases_->size(); index += step)
    own.push_back(index);
  if (options_.fill == LoaderOptions::Fill::kDuring) return own;

  std::vector<std::int64_t> due = own;
  if (options_.fill == LoaderOptions::Fill::kBefore)
    std::erase_if(due, [this](std::int64_t index) { return cache_.is_listed(index); });
  // Ranks that share a cache folder start at different cases, and so divide the work.
  if (!options_.fixed_shards)
    std::ranges::rotate(due, due.begin() + (options_.rank * std::ssize(due) / options_.world_size));
  Prefetcher workers(fetching(due, workers_));
  for (std::int64_t done = 0; done < std::ssize(due); ++done) {
    const auto report = [&] { progress(done, std::ssize(due)); };
    report();
    if (workers.next(report) == nullptr) own.erase(std::ranges::lower_bound(own, due[done]));
  }
  progress(std::ssize(due), std::ssize(due));
  return own;
}

CachedBytes Feed::cached_bytes() {
  refuse_if_forked_within_pass();
  return cache_.bytes();
}

std::unique_ptr<Pass> Feed::pass(const Visits& epoch, std::int64_t first, const Make& make) {
  refuse_if_forked_within_pass();
  const std::int64_t size = options_.batch_size;
  const std::int64_t batches = order_.batches_in(std::ssize(epoch));
  first = std::min(first, batches);
  const auto running = [this](bool has_threads) { return has_threads ? threads_run_ : nullptr; };

  std::vector<std::int64_t> upcoming;
  if (options_.fill == LoaderOptions::Fill::kDuring && workers_ > 0) {
    for (std::size_t k = first * size; k < epoch.size(); ++k) upcoming.push_back(epoch[k].index);
  }
  // Errors are ignored here, because they recur when a batch asks for that case.
  Prefetcher::Work filling = fetching(upcoming, workers_);
  filling.make = [feed = shared_from_this(), token = running(!upcoming.empty()), upcoming,
                  fetch = filling.make](std::int64_t k) {
    Cache& cache = feed->cache_;
    return cache.was_fetched(upcoming[k]) || cache.is_listed(upcoming[k]) ? nullptr : fetch(k);
  };

  const auto make_batch = [feed = shared_from_this(), epoch, first, size, make,
                           token =
                               running(options_.prefetch > 0 && first < batches)](std::int64_t k) {
    const std::int64_t start = (first + k) * size;
    return feed->batch(epoch, start, std::min(start + size, std::ssize(epoch)), make);
  };
  return std::make_unique<Pass>(std::move(filling),
                                Prefetcher::Work{.count = batches - first,
                                                 .threads = std::min(options_.prefetch, 1),
                                                 .depth = options_.prefetch,
                                                 .make = make_batch,
                                                 .wrapper = thread_wrapper(Cases::Job::kBatching)});
}

Prefetcher::Result Feed::replay(const Visits& visits, const Make& make,
                                const Prefetcher::Task& poll) {
  refuse_if_forked_within_pass();
  return Prefetcher(
             {.count = 1,
              .make = [&](std::int64_t /*k*/) { return batch(visits, 0, visits.size(), make); },
              .wrapper = thread_wrapper(Cases::Job::kBatching)})
      .next(poll);
}

Prefetcher::Result Feed::batch(const Visits& epoch, std::size_t first, std::size_t end,
                               const Make& make) {
  const std::shared_ptr<bool> token = threads_run_;
  Visits visits(&epoch[first], &epoch[end - 1] + 1);
  std::vector<std::int64_t> unfetched;
  for (const Visit& visit : visits) {
    if (!cache_.was_fetched(visit.index)) unfetched.push_back(visit.index);
  }
  if (unfetched.size() > 1 && workers_ > 1) {
    for (Prefetcher workers(fetching(unfetched, workers_)); !workers.has_ended();)
      workers.next(WorkScope::poll);
  }
  // A block is verified when it is read, so damage shows only while the steps run.
  for (std::size_t rebuilds = 0;; ++rebuilds) {
    Prepared prepared;
    std::vector<std::shared_ptr<const EntryFile>> files;
    for (std::size_t k = 0; k < visits.size(); ++k) {
      Cache::Lease leased = lease(epoch, first + k, visits[k].index);
      prepared.push_back(std::move(leased.prepared));
      files.push_back(std::move(leased.file));
    }
    try {
      const std::scoped_lock lock(generators_);
      return make(visits, prepared);
    } catch (...) {
      bool is_mendable = false;
      for (std::size_t k = 0; k < files.size(); ++k) {
        if (files[k] == nullptr || !files[k]->is_damaged()) continue;
        cache_.discard(visits[k].index);
        is_mendable = rebuilds <= 2 * visits.size();
      }
      if (!is_mendable) throw;
    }
  }
}

Cache::Lease Feed::lease(const Visits& epoch, std::size_t number, std::int64_t& index) {
  for (std::size_t later = 0; later < epoch.size(); ++later) {
    index = epoch[(number + later) % epoch.size()].index;
    if (Cache::Lease leased = cache_.get(index); leased.prepared != nullptr) return leased;
  }
  fail(ErrorKind::kValue, "Loader: case ", epoch[number].index,
       " has been skipped, and no other can take its place");
}

void Feed::refuse_if_forked_within_pass() {
  if (process_ != getpid() && threads_run_.use_count() > 1) refuse_after_fork();
  process_ = getpid();
}

}  // namespace voxaug::detail
