#pragma once

#include <deque>
#include <mutex>

#include "voxaug/backend/cuda_driver.h"
#include "voxaug/plan/plan.h"

namespace voxaug::detail {

/// Volumes in pinned host memory. The GPU's copy engine cuts the patches out of them, so no core
/// has to gather their voxels. Several threads may use it.
class PinnedVolumes : public std::enable_shared_from_this<PinnedVolumes> {
 public:
  /// `budget` is in bytes, and counts the volumes of the whole process.
  PinnedVolumes(int gpu, double budget) : gpu_(gpu), budget_(budget) {}
  PinnedVolumes(const PinnedVolumes&) = delete;
  PinnedVolumes& operator=(const PinnedVolumes&) = delete;
  ~PinnedVolumes();

  static std::size_t bytes_in_process();

  /// Copies `volume`, a host array of three or more axes, into pinned memory, and returns an unread
  /// plan on the copy. Returns a plan on `volume` itself if there is no room, or if the copy engine
  /// would be slow on it.
  Plan add(const Tensor& volume);

 private:
  class Volume;
  struct CropJob;

  /// Returns pinned memory that lasts as long as this object, or null.
  void* allocate(std::size_t bytes);
  /// Notes the end of the uploads that `gpu` has queued, and waits for all but the latest few.
  void pace(const Backend& gpu);

  int gpu_;
  double budget_;
  /// Guards the rest.
  std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::vector<std::shared_ptr<void>> blocks_;
  std::deque<Event> uploads_;
};

}  // namespace voxaug::detail
