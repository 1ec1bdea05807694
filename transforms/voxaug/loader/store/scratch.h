#pragma once

#include <sys/types.h>

#include <filesystem>
#include <mutex>

#include "voxaug/loader/store/blocks.h"

namespace voxaug::detail {

/// A temporary file for any number of entries. It has no name, so it disappears however the process
/// ends. Several threads may add to it.
class Scratch {
 public:
  struct Place {
    std::shared_ptr<const File> file;
    std::size_t start = 0;
    std::size_t size = 0;
  };

  /// An empty `folder` means the system's temporary folder.
  explicit Scratch(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Place add(const Payload& payload);

 private:
  Place reserve(std::size_t size);

  std::filesystem::path folder_;
  std::mutex mutex_;
  std::shared_ptr<const File> file_;
  std::size_t end_ = 0;
  /// A forked child needs a file of its own.
  pid_t process_ = 0;
};

}  // namespace voxaug::detail
