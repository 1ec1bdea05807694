// Which memory a case goes to, and the form that its arrays have there.

#pragma once

#include <mutex>

#include "voxaug/loader/options.h"
#include "voxaug/loader/pinned.h"
#include "voxaug/loader/store/entry.h"

namespace voxaug::detail {

/// Keeps the cache within its budgets of GPU and host memory. It is thread-safe.
class Tiers {
 public:
  enum class Tier : std::uint8_t { kGpu, kHost, kDisk };
  using Ranges = std::span<const std::span<const std::byte>>;

  /// The room that one case takes, before any compression.
  struct Share {
    Tier tier = Tier::kDisk;
    CachedBytes bytes;
  };

  explicit Tiers(const LoaderOptions& options);

  /// Reserves room for `entry` in the fastest tier that has enough.
  Share take(const CacheEntry& entry);
  void give_back(const Share& share);
  CachedBytes used() const;
  static std::int64_t bytes_of(const CacheEntry& entry);

  /// Applies `cache_dtype` to an array that the cached steps produced.
  CacheEntry::Array compact(Plan array, Queue& queue) const;
  /// Loads `array` into the memory of `tier`.
  void load(CacheEntry::Array& array, Tier tier, Queue& queue) const;
  /// Replaces the loaded volumes of the host tier by pinned copies, where that is faster. Volumes
  /// in `given_memory` are left alone, since they would then be held twice.
  void pin(CacheEntry& entry, Ranges given_memory);
  /// The plan through which the random steps see a cached array. It reads only the region that they
  /// need, and cannot change the cache.
  Plan plan_for_reading(CacheEntry::Array array) const;

 private:
  Device device_;
  bool rounds_;
  double gpu_budget_;
  double host_budget_;
  std::shared_ptr<PinnedVolumes> pinned_;
  mutable std::mutex mutex_;
  CachedBytes used_;
};

}  // namespace voxaug::detail
