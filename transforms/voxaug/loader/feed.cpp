#include "voxaug/loader/feed.h"

#include <unistd.h>

#include <algorithm>

#include "voxaug/backend/threads.h"

namespace voxaug::detail {
namespace {

/// By default. Each holds a whole case in memory, beyond the budgets.
constexpr int kMostWorkers = 8;

const LoaderOptions& checked(const LoaderOptions& options, std::int64_t count) {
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

/// Its results are null for the cases that are skipped.
Ahead::Work Feed::settling(std::vector<std::int64_t> indices, int threads) {
  return {.count = std::ssize(indices),
          .threads = threads,
          .make =
              [this, indices = std::move(indices)](std::int64_t k) {
                return cache_.get(indices[k]).prepared ? std::make_shared<bool>() : nullptr;
              },
          .around = [this](const auto& work) { cases_->on_thread(Cases::Job::kPreparing, work); }};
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
  // Ranks that share a folder start in different places, and so divide the work.
  if (!options_.fixed_shards)
    std::ranges::rotate(due, due.begin() + (options_.rank * std::ssize(due) / options_.world_size));
  Ahead workers(settling(due, workers_));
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
  std::vector<Visits> batches = order_.in_batches(epoch);
  batches.erase(batches.begin(), batches.begin() + std::min(first, std::ssize(batches)));
  std::vector<std::int64_t> upcoming;
  if (options_.fill == LoaderOptions::Fill::kDuring && workers_ > 0) {
    for (const Visits& visits : batches) {
      for (const Visit& visit : visits) upcoming.push_back(visit.index);
    }
  }
  // An error here comes again when the batch asks for that case.
  Ahead::Work filling = settling(upcoming, workers_);
  filling.make = [feed = shared_from_this(), running = upcoming.empty() ? nullptr : threads_run_,
                  upcoming, settle = filling.make](std::int64_t k) {
    Cache& cache = feed->cache_;
    return cache.is_settled(upcoming[k]) || cache.is_listed(upcoming[k]) ? nullptr : settle(k);
  };
  const std::int64_t count = std::ssize(batches);
  const bool has_thread = options_.prefetch > 0 && count > 0;
  return std::make_unique<Pass>(
      std::move(filling),
      Ahead::Work{
          .count = count,
          .threads = std::min(options_.prefetch, 1),
          .depth = options_.prefetch,
          .make = [feed = shared_from_this(), running = has_thread ? threads_run_ : nullptr, make,
                   all = std::move(batches)](
                      std::int64_t k) { return feed->batch(all[k], make, true); },
          .around = [this](const auto& work) { cases_->on_thread(Cases::Job::kBatching, work); }});
}

Ahead::Result Feed::replay(const Visits& visits, const Make& make) {
  refuse_if_forked_within_pass();
  Ahead::Result result;
  cases_->on_thread(Cases::Job::kBatching, [&] { result = batch(visits, make, false); });
  return result;
}

Ahead::Result Feed::batch(Visits visits, const Make& make, bool substitutes) {
  std::vector<std::int64_t> unsettled;
  for (const Visit& visit : visits) {
    if (!cache_.is_settled(visit.index)) unsettled.push_back(visit.index);
  }
  if (unsettled.size() > 1 && workers_ > 1) {
    for (Ahead workers(settling(unsettled, workers_)); !workers.has_ended();) workers.next([] {});
  }
  // A block is verified when it is read, so damage shows only while the steps run.
  for (std::size_t rebuilds = 0;; ++rebuilds) {
    Prepared prepared;
    std::vector<std::shared_ptr<const EntryFile>> files;
    for (Visit& visit : visits) {
      Cache::Lease leased = lease(visit, substitutes);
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

Cache::Lease Feed::lease(Visit& visit, bool substitutes) {
  const std::vector<std::int64_t>& usable = order_.usable();
  for (std::size_t tries = 0; tries <= usable.size(); ++tries) {
    Cache::Lease leased = cache_.get(visit.index);
    if (leased.prepared != nullptr) return leased;
    require(substitutes, "Loader: case ", visit.index, " has been skipped");
    const auto next = std::ranges::upper_bound(usable, visit.index);
    visit.index = next == usable.end() ? usable.front() : *next;
  }
  fail(ErrorKind::kValue, "Loader: rank ", options_.rank, " of ", options_.world_size,
       " has no usable case among ", cases_->size());
}

void Feed::refuse_if_forked_within_pass() {
  if (process_ != getpid() && threads_run_.use_count() > 1) refuse_after_fork();
  process_ = getpid();
}

}  // namespace voxaug::detail
