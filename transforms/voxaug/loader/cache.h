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

/// Prepared cases, each in the fastest memory that had room when it was first used. Cases of one
/// name are kept once. Several threads may use it.
class Cache {
 public:
  struct Lease {
    /// Null if the case is skipped.
    std::shared_ptr<const Case> prepared;
    /// What its arrays and indices are read from, unless that is memory.
    std::shared_ptr<const EntryFile> file;
  };

  /// Lists the folder, and reads nothing. `cases` must outlive it.
  Cache(Cases& cases, const LoaderOptions& options);

  /// Whether the folder had an entry of its name at the start.
  bool is_listed(std::int64_t index);
  /// Whether it has its tier, or is skipped. That happens at the first `get`.
  bool is_settled(std::int64_t index) { return slot_of(index).is_settled; }

  /// Prepares the case, unless it is in memory or has a current entry.
  Lease get(std::int64_t index);
  /// Makes the next `get` rebuild an entry that has proved damaged.
  void discard(std::int64_t index) { slot_of(index).is_damaged = true; }

  /// Entries that are yet to be used count as on disk. This reads their headers.
  CachedBytes bytes();

 private:
  struct Slot {
    std::string name;
    std::atomic<bool> is_settled = false;
    std::atomic<bool> is_damaged = false;
    /// Guards the rest, and is held while the case is made.
    std::mutex mutex;
    bool is_skipped = false;
    std::shared_ptr<const Case> in_memory;
    Scratch::Place in_scratch;
    /// The checksum of the entry whose sources have been checked.
    std::optional<std::uint32_t> verified;
    /// Arrays that are read from the user's own source, by their numbers. No entry holds them.
    std::map<std::size_t, Plan> external;
  };

  Slot& slot_of(std::int64_t index);
  bool belongs_in_folder(const Slot& slot) const;
  /// Empty unless the entry is there, whole and current.
  std::optional<Lease> read(Slot& slot);
  Lease make(Slot& slot, std::int64_t index, Draft* draft);
  /// Moves external arrays into the entry, if they are wanted in memory and there is room.
  Tiers::Share take_room(Slot& slot, CacheEntry& entry);
  /// Gives the case its tier, if it has none yet. `restore` gives its rest.
  std::shared_ptr<const Case> settle(Slot& slot, CacheEntry& entry, Tiers::Ranges given_memory,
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
