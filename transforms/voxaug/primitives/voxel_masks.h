#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "voxaug/core/ranked_bits.h"
#include "voxaug/kernels/pack.h"
#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// A test of the voxels in some neighbouring channels of an image. A voxel passes if any does.
struct MaskRequest {
  Image* image = nullptr;
  std::int64_t first_channel = 0;
  std::int64_t channels = 1;
  VoxelTest test;
};

/// A mask for each request, over the image's voxels in C order. The bits are packed on the device
/// that holds the image, and only they come to the host, in one wait.
std::vector<BitMask> pack_masks(const std::vector<MaskRequest>& requests, Queue& queue);

/// Masks that are dropped within the call come from a GPU several times sooner.
enum class Lifetime : std::uint8_t { kBrief, kLasting };

/// The voxels that pass `first`, and those of the others that pass `second`. The device counts them
/// too, so that the host need not read a word.
std::pair<RankedBits, RankedBits> split_voxels(const MaskRequest& first, const MaskRequest& second,
                                               Lifetime lifetime, Queue& queue);

/// Asks where any channel is above `threshold`.
MaskRequest above(Image& image, double threshold);

/// The same at once, and for some channels only if wished.
BitMask voxels_above(Image& image, double threshold, Queue& queue,
                     const std::optional<std::vector<int>>& channels);

}  // namespace voxaug::detail
