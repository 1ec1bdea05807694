#include "voxaug/loader/cache.h"

#include <algorithm>

#include "voxaug/formats/blosc.h"
#include "voxaug/loader/prefetcher.h"

namespace voxaug::detail {

Cache::Cache(Cases& cases, const LoaderOptions& options)
    : cases_(&cases),
      folder_(options.cache_dir.empty() ? options.cache_dir : absolute(options.cache_dir)),
      listing_(list_entries(folder_)),
      tiers_(options),
      caches_volumes_(options.cache_volumes),
      stamps_(options.data_root),
      scratch_(options.temporary_dir),
      by_index_(cases.size()) {
  if (listing_.entries_of_format_1 > 0 && options.rank == 0) {
    cases.warn(concat(folder_.string(), " has ", listing_.entries_of_format_1,
                      " entries of format 1. Their cases are rebuilt from their sources in format "
                      "2, and `voxaug cache --prune` removes them"));
  }
}

Cache::Slot& Cache::slot_of(std::int64_t index) {
  if (const std::scoped_lock lock(mutex_); by_index_.at(index) != nullptr) return *by_index_[index];
  const std::string name = cases_->name(index);
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = by_name_.try_emplace(name);
  if (is_new) place->second.name = name;
  return *(by_index_[index] = &place->second);
}

bool Cache::belongs_in_folder(const Slot& slot) const {
  return !folder_.empty() && !slot.name.starts_with(Cases::kPrivate);
}

bool Cache::is_listed(std::int64_t index) {
  return !listing_.names.empty() && std::ranges::binary_search(listing_.names, slot_of(index).name);
}

Cache::Lease Cache::get(std::int64_t index) {
  Slot& slot = slot_of(index);
  const std::scoped_lock lock(slot.mutex);
  if (slot.in_memory != nullptr || slot.is_skipped) return {slot.in_memory};
  if (std::optional<Lease> lease = read(slot)) return *std::move(lease);
  if (!belongs_in_folder(slot)) return make(slot, index, nullptr);
  Draft draft(entry_path(folder_, slot.name), WorkScope::poll);
  // Another process may have written the entry while this one waited.
  if (std::optional<Lease> lease = read(slot)) return *std::move(lease);
  return make(slot, index, &draft);
}

std::optional<Cache::Lease> Cache::read(Slot& slot) {
  const auto& [scratch, start, size] = slot.in_scratch;
  if (slot.is_damaged || (scratch == nullptr && !belongs_in_folder(slot))) return std::nullopt;
  std::shared_ptr<const EntryFile> file;
  CacheEntry entry;
  try {
    const std::filesystem::path path = entry_path(folder_, slot.name);
    file = scratch != nullptr ? std::make_shared<EntryFile>(scratch, start, size)
                              : std::make_shared<EntryFile>(path);
    entry = open_entry(file);
    const bool is_trusted = scratch != nullptr || slot.verified == entry.checksum;
    if (entry.name != slot.name ||
        !(is_trusted || stamps_.is_current(entry.stamp, seen_path(path))))
      return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  slot.verified = entry.checksum;
  const auto restore = [&] {
    return file->verify(
        [&] { return cases_->restore({entry.values, entry.indices}, entry.arrays.size()); });
  };
  try {
    return Lease{assign_tier(slot, entry, {}, restore), file};
  } catch (const Error&) {
    if (!file->is_damaged()) throw;
    slot.is_damaged = true;
    return std::nullopt;
  }
}

Cache::Lease Cache::make(Slot& slot, std::int64_t index, Draft* draft) {
  std::optional<Case> made;
  CacheEntry entry{.name = slot.name};
  const auto prepare = [&] { made = cases_->prepare(index); };
  draft != nullptr ? void(entry.stamp = stamps_.record(prepare)) : prepare();
  if (!made) {
    slot.is_skipped = slot.was_fetched = true;
    return {};
  }
  entry.rest_bytes = made->rest_bytes;
  const auto pack = [&] {
    auto [values, indices] = cases_->describe(*made);
    entry.values = std::move(values);
    entry.indices = std::move(indices);
    if (!built_with_blosc() && warned_.add("blosc"))
      cases_->warn("this build lacks c-blosc2, so the cache on disk is not compressed");
    Payload payload;
    use_queue([&](Queue& queue) { payload = pack_entry(entry, queue); });
    return payload;
  };
  return within(
      [index] { return concat("case ", index); },
      [&]() -> Lease {
        use_queue([&](Queue& queue) {
          for (Plan& array : made->arrays) {
            if (array.is_external())
              slot.external[entry.arrays.size()] = std::exchange(array, Plan());
            entry.arrays.push_back(tiers_.compact(std::move(array), queue));
          }
        });
        if (!folder_.empty() && !slot.external.empty() && warned_.add("external")) {
          cases_->warn(
              "cache_dir does not hold the cases with a volume that is read by region, so "
              "their cached steps run, and their indices are built, in every run");
        }
        const bool is_offered = draft != nullptr && made->fits_name && slot.external.empty();
        const bool is_stored = is_offered && draft->commit(pack());
        if (is_offered && !is_stored && warned_.add("folder"))
          cases_->warn("cannot add to " + folder_.string() +
                       ", so what it lacks is cached for this run alone");
        slot.in_scratch = {};
        slot.is_damaged = false;
        const auto prepared =
            assign_tier(slot, entry, made->given_memory, [&] { return made->rest; });
        if (!is_stored && slot.in_memory == nullptr) slot.in_scratch = scratch_.add(pack());
        return {prepared};
      });
}

Tiers::Share Cache::take_room(Slot& slot, CacheEntry& entry) {
  if (caches_volumes_ && !slot.external.empty()) {
    CacheEntry whole = entry;
    for (const auto& [number, array] : slot.external)
      whole.arrays.at(number) = {array, array.dtype()};
    const Tiers::Share share = tiers_.take(whole);
    if (share.tier != Tiers::Tier::kDisk) {
      entry = std::move(whole);
      slot.external.clear();
      return share;
    }
    tiers_.give_back(share);
  }
  return tiers_.take(entry);
}

std::shared_ptr<const Case> Cache::assign_tier(
    Slot& slot, CacheEntry& entry, Tiers::Ranges given_memory,
    const std::function<std::shared_ptr<const void>()>& restore) {
  const Tiers::Share share = slot.was_fetched ? Tiers::Share() : take_room(slot, entry);
  const bool stays_in_memory = share.tier != Tiers::Tier::kDisk;
  auto result = std::make_shared<Case>();
  try {
    if (stays_in_memory) {
      use_queue([&](Queue& queue) {
        for (CacheEntry::Array& array : entry.arrays) tiers_.load(array, share.tier, queue);
      });
      for (VoxelIndex& index : entry.indices) index = index.in_memory();
    }
    result->rest = restore();
    // Pinned memory lasts as long as the loader, so pin only once the entry is known to be intact.
    if (share.tier == Tiers::Tier::kHost) tiers_.pin(entry, given_memory);
    for (const CacheEntry::Array& array : entry.arrays)
      result->arrays.push_back(tiers_.plan_for_reading(array));
    for (const auto& [number, array] : slot.external)
      result->arrays.at(number) = tiers_.plan_for_reading({array, array.dtype()});
  } catch (...) {
    tiers_.give_back(share);
    throw;
  }
  if (stays_in_memory) slot.in_memory = result;
  slot.was_fetched = true;
  return result;
}

void Cache::use_queue(const std::function<void(Queue&)>& work) {
  cases_->use_context([&](Context& context) {
    Queue queue(context);
    work(queue);
  });
}

CachedBytes Cache::bytes() {
  std::vector<const Slot*> unused;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, slot] : by_name_) {
      if (!slot.was_fetched && belongs_in_folder(slot)) unused.push_back(&slot);
    }
  }
  CachedBytes bytes = tiers_.used();
  for (const Slot* slot : unused) {
    try {
      bytes.disk +=
          Tiers::bytes_of(open_entry(std::make_shared<EntryFile>(entry_path(folder_, slot->name))));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is rebuilt at its first use.
    }
  }
  return bytes;
}

}  // namespace voxaug::detail
