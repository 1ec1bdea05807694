// The CUDA functions that are needed outside a backend. A stream is a `cudaStream_t`. In a build
// without CUDA, each of these throws an error that says so.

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

/// Makes a CUDA context current for a scope, and then restores the caller's context, or none. Calls
/// within the scope do not invalidate a graph that is being captured on another stream.
class DeviceGuard {
 public:
  /// Keeps the caller's context if it is on `device`, and otherwise uses the primary context.
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();  // NOLINT(performance-trivially-destructible): only without CUDA.

 private:
  void* previous_context_ = nullptr;
  int previous_capture_mode_ = 0;
};

/// Throws if `stream` is being captured into a graph. Call it before synchronising two streams: a
/// graph cannot depend on outside work, and CUDA's own error would invalidate the capture. Needs a
/// `DeviceGuard`.
void refuse_captured_stream(void* stream);

/// A CUDA event that marks the work queued on a stream so far. Throws for a stream that is being
/// captured.
class Event {
 public:
  Event(int device, void* stream);
  explicit Event(const Backend& gpu);

  /// Makes later work on `stream` wait for the event, without blocking the host.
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

/// Maps whole pages of host memory into the GPU `device`, and returns their address for kernels.
/// The first call pins them for as long as its CUDA context lives. It never waits, and may be
/// called while a CUDA graph is being captured.
void* map_into_gpu(int device, void* pages, std::size_t bytes);

/// Allocates pinned host memory, which a GPU can copy from directly. Returns null if the system
/// refuses to pin it. A forked process does not inherit the memory.
std::shared_ptr<void> allocate_pinned(int device, std::size_t bytes);

/// Queues the copy of a crop of a C-ordered pinned array into C-ordered memory of the GPU, and
/// returns at once. The crop has three axes or more.
void upload_crop(const Backend& gpu, void* target, const Tensor& crop);

}  // namespace voxaug::detail
