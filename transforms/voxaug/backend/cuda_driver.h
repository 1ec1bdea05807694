// What is needed of CUDA besides a backend. A stream is a `cudaStream_t`. In a build without CUDA,
// each of these throws an error that says so.

#pragma once

#include <cstddef>
#include <memory>

#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Throws unless a driver is installed that can run this build. Does not start CUDA, so the process
/// may still fork.
void require_cuda_driver();

/// Throws in a process that was forked from one that had called this.
void refuse_forked_process();

/// Makes a CUDA context current for a scope, and then restores the caller's, or its lack of one.
/// Calls within the scope do not spoil a graph that is being captured on some other stream.
class DeviceGuard {
 public:
  /// The caller's own context if that is on `device`, and else the GPU's primary one.
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();  // NOLINT(performance-trivially-destructible): only without CUDA.

 private:
  void* previous_context_ = nullptr;
  int previous_capture_mode_ = 0;
};

/// For a stream that is about to be ordered with another: a graph cannot depend on work outside it,
/// and CUDA's own refusal would spoil the capture. Needs a `DeviceGuard`.
void refuse_captured_stream(void* stream);

/// The end of the work that a stream held when this was made. Refuses captured streams.
class Event {
 public:
  Event(int device, void* stream);
  explicit Event(const Backend& gpu);

  /// Makes later work on `stream` wait for it. The host does not.
  void precede(void* stream) const;
  void wait() const;

 private:
  int device_;
  std::shared_ptr<void> handle_;
};

/// Waits for all the work on a GPU, whatever its stream.
void synchronize(int device);

/// The bytes of a GPU's memory that no program has taken.
std::size_t free_memory(int device);

/// The address at which kernels on the GPU `device` reach whole pages of the host's memory. The
/// first call pins them for as long as its CUDA context lives. It never waits, and may be made
/// while a CUDA graph is being captured.
void* map_into_gpu(int device, void* pages, std::size_t bytes);

/// Host memory that a GPU can copy from by itself. Null if the system refuses to pin it. A forked
/// process lacks it.
std::shared_ptr<void> allocate_pinned(int device, std::size_t bytes);

/// Queues the copy of a crop of a C-ordered pinned array into C-ordered memory of the GPU, and
/// returns at once. The crop has three axes or more.
void upload_crop(const Backend& gpu, void* target, const Tensor& crop);

}  // namespace voxaug::detail
