// Which memory a case goes to, and the form that its arrays have there.

#pragma once

#include <mutex>

#include "voxaug/loader/options.h"
#include "voxaug/loader/pinned.h"
#include "voxaug/loader/store/entry.h"

namespace voxaug::detail {

/// Several threads may use one.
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

  /// Takes room in the fastest tier that has it.
  Share take(const CacheEntry& entry);
  void give_back(const Share& share);
  CachedBytes used() const;
  static std::int64_t bytes_of(const CacheEntry& entry);

  /// An array as the cached steps left it, with `cache_dtype` applied.
  CacheEntry::Array compact(Plan array, Queue& queue) const;
  /// Brings it into the memory of a tier.
  void load(CacheEntry::Array& array, Tier tier, Queue& queue) const;
  /// Replaces the loaded volumes of the host's tier by pinned copies, where that pays. It spares
  /// those in `given_memory`, which would then be held twice.
  void pin(CacheEntry& entry, Ranges given_memory);
  /// What a chain gets. It reads only what it needs, and cannot change the cache.
  Plan hand_out(CacheEntry::Array array) const;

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
