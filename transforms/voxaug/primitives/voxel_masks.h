#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "voxaug/core/ranked_bits.h"
#include "voxaug/kernels/pack.h"
#include "voxaug/sample/image.h"

namespace voxaug::detail {

/// A test of the voxels in some neighbouring channels of an image. A voxel passes if any of its
/// channels does.
struct MaskRequest {
  Image* image = nullptr;
  std::int64_t first_channel = 0;
  std::int64_t channels = 1;
  VoxelTest test;
};

/// A mask for each request, over the image's voxels in C order. The bits are packed on the device
/// that holds the image, and only the bits are downloaded, with one wait.
std::vector<BitMask> pack_masks(const std::vector<MaskRequest>& requests, Queue& queue);

/// How long the caller keeps a mask. A brief mask is dropped within the call, so it may stay in
/// pinned memory, which downloads faster.
enum class Lifetime : std::uint8_t { kBrief, kLasting };

/// The voxels that pass `first`, and the remaining voxels that pass `second`. The device counts
/// them too, so that the host need not scan the masks.
std::pair<RankedBits, RankedBits> split_voxels(const MaskRequest& first, const MaskRequest& second,
                                               Lifetime lifetime, Queue& queue);

/// The request for the voxels where any channel is above `threshold`.
MaskRequest above(Image& image, double threshold);

/// The mask of that request, over `channels` if given.
BitMask voxels_above(Image& image, double threshold, Queue& queue,
                     const std::optional<std::vector<int>>& channels);

}  // namespace voxaug::detail
