// Which cases a rank gets in an epoch, and the seed of each.

#pragma once

#include <span>
#include <vector>

#include "voxaug/loader/options.h"
#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// A seed of any length, as 32-bit words with the least significant first.
using Seed = std::vector<std::uint32_t>;

Seed as_seed(std::uint64_t number);

/// The first word of NumPy's `SeedSequence([count, seed, *numbers])`. `count` is the number of
/// values after it, without which (seed, epoch) and (seed, epoch, 0) would be the same entropy.
std::uint32_t seed_of(const Seed& seed, std::initializer_list<std::int64_t> numbers);

/// One occurrence of a case in an epoch.
struct Visit {
  std::int64_t index = 0;
  std::uint32_t seed = 0;
  /// The position in the batch, for steps that depend on it. Set only with `batches_per_epoch`.
  Run::Place batch_place;
};

using Visits = std::vector<Visit>;

class Order {
 public:
  /// `usable` are the cases, of `count` in all, that this rank can use.
  Order(const LoaderOptions& options, std::vector<std::int64_t> usable, std::int64_t count);

  /// The number of batches, which does not depend on the rank or on what it has skipped.
  std::int64_t size() const { return batches_in(cases_per_epoch()); }
  /// The number of cases that is divided among the ranks.
  std::int64_t total() const { return total_; }
  const std::vector<std::int64_t>& usable() const { return usable_; }

  Visits visits(const Seed& seed, std::int64_t epoch) const;
  /// The visits to the cases that a user's sampler chose. The rank is part of each seed, unless
  /// `is_shard` says that no other rank has these cases.
  Visits sample(const Seed& seed, std::int64_t epoch, std::span<const std::int64_t> sampled,
                bool is_shard) const;
  /// The number of batches that this many visits fill.
  std::int64_t batches_in(std::int64_t visits) const { return divide(visits, options_.batch_size); }
  /// All of this rank's visits to one case in an epoch.
  Visits visits_to(std::int64_t index, const Seed& seed, std::int64_t epoch) const;

 private:
  std::int64_t divide(std::int64_t count, std::int64_t among) const;
  std::int64_t cases_per_epoch() const;
  bool may_repeat() const { return options_.batches_per_epoch || !options_.weights.empty(); }
  Visits permutation(const Seed& seed, std::int64_t epoch) const;
  Visits with_replacement(const Seed& seed, std::int64_t epoch) const;

  LoaderOptions options_;
  std::vector<std::int64_t> usable_;
  std::int64_t count_;
  std::int64_t total_;
  /// How many ranks take turns among the usable cases.
  int sharing_ranks_;
  /// The normalised cumulative weights of the usable cases.
  std::vector<double> bounds_;
};

}  // namespace voxaug::detail
