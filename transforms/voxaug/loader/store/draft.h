#pragma once

#include <filesystem>

#include "voxaug/loader/store/blocks.h"

namespace voxaug::detail {

/// The exclusive right to write one entry of a cache folder, which any number of processes and
/// users may share.
///
/// The entry is written to NAME.part, which is locked, and then renamed. So no reader sees half an
/// entry, and an entry damaged by a power cut fails its checksums. The lock is released if its
/// holder dies, and the next writer overwrites the partial file.
class Draft {
 public:
  /// Waits until no other process is making the entry, and calls `poll` meanwhile.
  Draft(std::filesystem::path entry, void (*poll)());
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Writes the entry. Returns false if this user lacks permission, and throws for any other
  /// failure, such as a full disk.
  bool commit(const Payload& payload);

  /// Returns whether no process is writing a .part file. If so, and `removes` is set, removes it.
  static bool clear_abandoned(const std::filesystem::path& part, bool removes);

 private:
  /// Waits for the lock. Returns false if the file has disappeared in the meantime.
  bool take_turn(void (*poll)());

  std::filesystem::path entry_;
  std::filesystem::path part_;
  /// Not open if this user may not write.
  File file_;
};

}  // namespace voxaug::detail
