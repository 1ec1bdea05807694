#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "voxaug/loader/cases.h"
#include "voxaug/loader/store/draft.h"
#include "voxaug/loader/store/folder.h"
#include "voxaug/loader/store/scratch.h"
#include "voxaug/loader/store/stamp.h"
#include "voxaug/loader/tiers.h"
#include "voxaug/pipeline/flags.h"

namespace voxaug::detail {

/// The cache of prepared cases. At its first use, a case goes to the fastest tier that has room:
/// GPU memory, host memory or disk. Cases with the same name are stored once. It is thread-safe.
class Cache {
 public:
  struct Lease {
    /// Null if the case is skipped.
    std::shared_ptr<const Case> prepared;
    /// The file that the case's arrays and indices are read from. Null if they are in memory.
    std::shared_ptr<const EntryFile> file;
  };

  /// Lists `cache_dir`, but reads no entry. `cases` must outlive the cache.
  Cache(Cases& cases, const LoaderOptions& options);

  /// Whether `cache_dir` had an entry for the case when the cache was created.
  bool is_listed(std::int64_t index);
  /// Whether the case has been given a tier or been skipped, which happens at its first `get`.
  bool was_fetched(std::int64_t index) { return slot_of(index).was_fetched; }

  /// Returns the case. It is prepared first, unless it is in memory or has an up-to-date entry.
  Lease get(std::int64_t index);
  /// Makes the next `get` rebuild an entry that has proved damaged.
  void discard(std::int64_t index) { slot_of(index).is_damaged = true; }

  /// The bytes in each tier. Entries not used yet count as on disk, and their headers are read.
  CachedBytes bytes();

 private:
  struct Slot {
    std::string name;
    std::atomic<bool> was_fetched = false;
    std::atomic<bool> is_damaged = false;
    /// Guards the rest, and is held while the case is made.
    std::mutex mutex;
    bool is_skipped = false;
    std::shared_ptr<const Case> in_memory;
    Scratch::Place in_scratch;
    /// The checksum of the entry whose sources have been checked.
    std::optional<std::uint32_t> verified;
    /// The arrays that are read by region from the user's own source, by their index in the case.
    /// No cache entry holds them.
    std::map<std::size_t, Plan> external;
  };

  Slot& slot_of(std::int64_t index);
  bool belongs_in_folder(const Slot& slot) const;
  /// Empty unless the entry is there, whole and current.
  std::optional<Lease> read(Slot& slot);
  Lease make(Slot& slot, std::int64_t index, Draft* draft);
  /// Reserves room in a tier. With `cache_volumes`, moves the external arrays into the entry if
  /// they fit in memory.
  Tiers::Share take_room(Slot& slot, CacheEntry& entry);
  /// Gives the case a tier, if it has none yet. `restore` returns its `Case::rest`.
  std::shared_ptr<const Case> assign_tier(
      Slot& slot, CacheEntry& entry, Tiers::Ranges given_memory,
      const std::function<std::shared_ptr<const void>()>& restore);
  void use_queue(const std::function<void(Queue&)>& work);

  Cases* cases_;
  std::filesystem::path folder_;
  Listing listing_;
  Tiers tiers_;
  bool caches_volumes_;
  Stamps stamps_;
  Scratch scratch_;
  Warned warned_;
  /// Guards the two that follow.
  std::mutex mutex_;
  std::unordered_map<std::string, Slot> by_name_;
  std::vector<Slot*> by_index_;
};

}  // namespace voxaug::detail
