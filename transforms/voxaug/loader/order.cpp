#include "voxaug/loader/order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "voxaug/core/random.h"

namespace voxaug::detail {
namespace {

/// Gives each visit to a case in an epoch a seed of its own.
class Visitor {
 public:
  Visitor(const Seed& seed, std::int64_t epoch) : seed_(&seed), epoch_(epoch) {}

  Visit operator()(std::int64_t index, int rank = 0, int world_size = 1) {
    const std::int64_t number = (earlier_[index]++ * world_size) + rank;
    return {index, number == 0 ? seed_of(*seed_, {epoch_, index})
                               : seed_of(*seed_, {epoch_, index, number})};
  }

 private:
  const Seed* seed_;
  std::int64_t epoch_;
  std::unordered_map<std::int64_t, std::int64_t> earlier_;
};

}  // namespace

Seed as_seed(std::uint64_t number) {
  Seed words{static_cast<std::uint32_t>(number)};
  if (number > UINT32_MAX) words.push_back(number >> 32U);
  return words;
}

std::uint32_t seed_of(const Seed& seed, std::initializer_list<std::int64_t> numbers) {
  Seed entropy = seed;
  entropy.insert(entropy.begin(), numbers.size() + 1);
  for (const std::int64_t number : numbers)
    std::ranges::copy(as_seed(number), std::back_inserter(entropy));

  const auto folded = [](std::uint32_t word) { return word ^ (word >> 16U); };
  const auto hasher = [&](std::uint32_t constant, std::uint32_t factor) {
    return [=](std::uint32_t word) mutable {
      word ^= std::exchange(constant, constant * factor);
      return folded(word * constant);
    };
  };
  auto hash = hasher(0x43B0D7E5, 0x931E8875);
  std::array<std::uint32_t, 4> pool{};
  entropy.resize(std::max(entropy.size(), pool.size()));
  for (std::size_t i = 0; i < pool.size(); ++i) pool[i] = hash(entropy[i]);
  for (std::size_t from = 0; from < entropy.size(); ++from) {
    for (std::size_t to = 0; to < pool.size(); ++to) {
      if (to == from) continue;
      const std::uint32_t word = hash(from < pool.size() ? pool[from] : entropy[from]);
      pool[to] = folded((0xCA01F9DD * pool[to]) - (0x4973F715 * word));
    }
  }
  return hasher(0x8B51F9DD, 0x58F38DED)(pool[0]);
}

Order::Order(const LoaderOptions& options, std::vector<std::int64_t> usable, std::int64_t count)
    : options_(options),
      usable_(std::move(usable)),
      count_(count),
      total_(options.world_size > 1 ? count : std::ssize(usable_)),
      sharing_ranks_(options.fixed_shards ? 1 : options.world_size) {
  require(!usable_.empty(), "Loader: rank ", options.rank, " of ", options.world_size,
          " has no usable case among ", count);
  if (options.weights.empty()) return;
  double sum = 0;
  for (const std::int64_t index : usable_) bounds_.push_back(sum += options.weights[index]);
  require(sum > 0 && std::isfinite(sum), "Loader: the weights of the usable cases add up to ", sum);
  for (double& bound : bounds_) bound /= sum;
}

std::int64_t Order::divide(std::int64_t count, std::int64_t among) const {
  return (count / among) + (count % among > 0 && !options_.drop_last ? 1 : 0);
}

std::int64_t Order::cases_per_epoch() const {
  return options_.batches_per_epoch ? *options_.batches_per_epoch * options_.batch_size
                                    : divide(total_, options_.world_size);
}

Visits Order::permutation(const Seed& seed, std::int64_t epoch) const {
  std::vector<std::int64_t> cases = usable_;
  Random random(seed_of(seed, {epoch}));
  for (std::int64_t last = std::ssize(cases) - 1; options_.shuffle && last > 0; --last)
    std::swap(cases[last], cases[random.below(last + 1)]);
  // If the cases do not divide evenly among the ranks, the first cases are repeated.
  Visits visits;
  for (std::int64_t k = 0; k < cases_per_epoch(); ++k) {
    const std::int64_t index =
        cases[((k * sharing_ranks_) + (options_.rank % sharing_ranks_)) % cases.size()];
    visits.push_back({index, seed_of(seed, {epoch, index})});
  }
  return visits;
}

// Every rank draws the same sequence of batches and keeps its share, so no batch depends on the
// number of ranks.
Visits Order::with_replacement(const Seed& seed, std::int64_t epoch) const {
  Random random(seed_of(seed, {epoch}));
  Visitor visit(seed, epoch);
  const std::int64_t size = options_.batch_size;
  const std::int64_t count = std::ssize(usable_);
  Visits visits;
  for (std::int64_t drawn = 0, batch = 0; std::ssize(visits) < cases_per_epoch(); ++batch) {
    const std::int64_t length = std::min(size, cases_per_epoch() - (batch / sharing_ranks_ * size));
    for (std::int64_t position = 0; position < length; ++position, ++drawn) {
      std::int64_t k = drawn % count;
      if (!bounds_.empty()) {
        k = std::ranges::upper_bound(bounds_, random.real()) - bounds_.begin();
      } else if (options_.shuffle) {
        k = random.below(count);
      }
      Visit next = visit(usable_[k]);
      if (options_.batches_per_epoch) next.batch_place = {.index = position, .batch_size = size};
      if (batch % sharing_ranks_ == options_.rank % sharing_ranks_) visits.push_back(next);
    }
  }
  return visits;
}

Visits Order::visits(const Seed& seed, std::int64_t epoch) const {
  return may_repeat() ? with_replacement(seed, epoch) : permutation(seed, epoch);
}

Visits Order::sample(const Seed& seed, std::int64_t epoch, std::span<const std::int64_t> sampled,
                     bool is_shard) const {
  require(!may_repeat() && !options_.fixed_shards,
          "Loader: a sampler takes the place of weights, batches_per_epoch and fixed_shards");
  Visitor visit(seed, epoch);
  Visits visits;
  for (const std::int64_t index : sampled) {
    require(index >= 0 && index < count_, "Loader: the sampler gave the index ", index,
            ", but there are ", count_, " cases");
    visits.push_back(is_shard ? visit(index) : visit(index, options_.rank, options_.world_size));
  }
  return visits;
}

Visits Order::visits_to(std::int64_t index, const Seed& seed, std::int64_t epoch) const {
  require(std::ranges::binary_search(usable_, index), "Loader: case ", index,
          " is not among those that this rank has prepared");
  if (!may_repeat()) return {{index, seed_of(seed, {epoch, index})}};
  Visits visits = with_replacement(seed, epoch);
  std::erase_if(visits, [index](const Visit& visit) { return visit.index != index; });
  require(!visits.empty(), "Loader: this rank does not draw case ", index, " in epoch ", epoch);
  return visits;
}

}  // namespace voxaug::detail
