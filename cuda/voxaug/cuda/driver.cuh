#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

#include "voxaug/backend/cuda_driver.h"
#include "voxaug/core/error.h"

namespace voxaug::detail {

/// Throws an error that names `action` unless `status` is success.
void check(cudaError_t status, const char* action);

/// The id of the current context. Unlike a handle, an id is never reused. Needs a `DeviceGuard`.
std::uint64_t current_context_id();

/// Whether the work on `stream` is being recorded into a graph. Needs a `DeviceGuard`.
bool is_captured(cudaStream_t stream);

/// For deleters: calls `release` in the CUDA context of `device` whose id is `context`, unless CUDA
/// has shut down or the process has forked. A context that the program created may have been
/// destroyed, and using it would crash. So if such a context is not current, the call is postponed
/// until it is.
void release_in(int device, std::uint64_t context, std::function<void()> release) noexcept;

}  // namespace voxaug::detail
