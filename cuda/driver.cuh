#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "voxaug/backend/cuda_driver.h"
#include "voxaug/core/error.h"

namespace voxaug::detail {

/// Throws an error that names `action` unless `status` is success.
void check(cudaError_t status, const char* action);

/// Unlike its handle, this is never given to another context.
std::uint64_t id_of(DeviceGuard::CudaContext context);

/// Whether the work on `stream` is being recorded into a graph. Needs a `DeviceGuard`.
bool is_captured(cudaStream_t stream);

/// For deleters: calls `release` in `context`, unless CUDA has shut down or the process has forked.
template <class Release>
void release_in(DeviceGuard::CudaContext context, const Release& release) noexcept try {
  const DeviceGuard guard(context);
  check(release(), "releasing a resource");
} catch (const Error&) {
}

}  // namespace voxaug::detail
