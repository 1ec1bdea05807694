#pragma once

#include <filesystem>

#include "voxaug/loader/store/blocks.h"

namespace voxaug::detail {

/// The turn to write one entry of a folder that any number of processes and users may share.
///
/// The entry is written as NAME.part, which is locked, and then renamed. So nobody sees half an
/// entry, and one that a power cut spoils fails its checksums. The lock goes when its holder dies,
/// and the next one overwrites what that left.
class Draft {
 public:
  /// Waits until no other process is making the entry, and calls `poll` meanwhile.
  Draft(std::filesystem::path entry, void (*poll)());
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// False if this user may not write it. Throws for any other cause, such as a full disk.
  bool commit(const Payload& payload);

  /// Removes a .part file unless a process is writing it. Says whether none is.
  static bool clear_abandoned(const std::filesystem::path& part, bool removes);

 private:
  /// False if the file has gone while this waited for it.
  bool take_turn(void (*poll)());

  std::filesystem::path entry_;
  std::filesystem::path part_;
  /// Not open if this user may not write.
  File file_;
};

}  // namespace voxaug::detail
