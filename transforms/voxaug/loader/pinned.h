#pragma once

#include <deque>
#include <mutex>

#include "voxaug/backend/cuda_driver.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// Volumes in pinned host memory. The GPU's copy engine cuts the patches out of them, which takes
/// no time from the host's cores or from the GPU's. Several threads may use it.
class PinnedVolumes : public std::enable_shared_from_this<PinnedVolumes> {
 public:
  PinnedVolumes(int gpu, double most_bytes) : gpu_(gpu), room_(most_bytes) {}
  PinnedVolumes(const PinnedVolumes&) = delete;
  PinnedVolumes& operator=(const PinnedVolumes&) = delete;
  ~PinnedVolumes();

  /// An unread plan on a copy of `volume`, which is on the host and has three axes or more. It
  /// comes back as it is if there is no room, or if the copy engine would be slow on it.
  Plan add(Plan volume, Queue& queue);

 private:
  class Volume;
  struct CropJob;

  /// Memory that lasts as long as this does, or null.
  void* allocate(std::size_t bytes);
  /// Notes the end of the uploads that `gpu` has queued, and waits for all but the latest few.
  void pace(const Backend& gpu);

  int gpu_;
  /// Guards the rest.
  std::mutex mutex_;
  double room_;
  std::vector<std::shared_ptr<void>> blocks_;
  std::deque<Event> uploads_;
};

}  // namespace voxaug::detail
