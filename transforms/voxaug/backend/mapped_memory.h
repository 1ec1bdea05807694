#pragma once

#include <cstddef>

namespace voxaug::detail {

/// The address at which kernels on the GPU `device` reach whole pages of the host's memory. The
/// first call pins them for as long as its CUDA context lives. It never waits, and may be made
/// while a CUDA graph is being captured.
void* map_into_gpu(int device, void* pages, std::size_t bytes);

}  // namespace voxaug::detail
