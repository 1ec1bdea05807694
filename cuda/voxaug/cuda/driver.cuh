#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

#include "voxaug/backend/cuda_driver.h"
#include "voxaug/core/error.h"

namespace voxaug::detail {

/// Throws an error that names `action` unless `status` is success.
void check(cudaError_t status, const char* action);

/// Unlike its handle, this is never given to another context. Needs a `DeviceGuard`.
std::uint64_t current_context_id();

/// Whether the work on `stream` is being recorded into a graph. Needs a `DeviceGuard`.
bool is_captured(cudaStream_t stream);

/// For deleters: calls `release` in the context of `device` that has this id, unless CUDA has shut
/// down or the process has forked. The program may have destroyed a context of its own, and using
/// that would crash. So unless it is current, the call is put off until it is again.
void release_in(int device, std::uint64_t context, std::function<void()> release) noexcept;

}  // namespace voxaug::detail
