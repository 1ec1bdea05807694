// All that voxaug uses of c-blosc2, which a build may lack.

#pragma once

#include <filesystem>
#include <span>

#include "voxaug/plan/plan.h"

namespace voxaug::detail {

bool built_with_blosc();

/// Shuffles the bytes of the elements, and compresses them with LZ4. Returns how much of `target`
/// that took: 0 if it does not fit, or without c-blosc2.
std::size_t compress_block(std::span<const std::byte> block, int element_size,
                           std::span<std::byte> target);

/// The inverse of `compress_block`. Throws unless the result fills `block` exactly.
void decompress_block(std::span<const std::byte> compressed, std::span<std::byte> block);

/// Opens a .b2nd file as a plan that reads its voxels on demand.
Plan open_b2nd(const std::filesystem::path& path);

}  // namespace voxaug::detail
