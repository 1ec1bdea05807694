// Lets a cache learn which files an image came from.

#pragma once

#include <filesystem>
#include <functional>

namespace voxaug::detail {

/// While it exists, `report` is called with each file and folder that a reader on this thread is
/// about to open.
class ReadObserver {
 public:
  explicit ReadObserver(std::function<void(const std::filesystem::path&)> report);
  ReadObserver(const ReadObserver&) = delete;
  ReadObserver& operator=(const ReadObserver&) = delete;
  ~ReadObserver();

 private:
  friend void announce_read(const std::filesystem::path& path);

  std::function<void(const std::filesystem::path&)> report_;
  const ReadObserver* outer_;
};

/// Tells this thread's observers, if it has any.
void announce_read(const std::filesystem::path& path);

}  // namespace voxaug::detail
