// What LoadImage and LoadSegments make of the images that they have read.

#pragma once

#include "voxaug/formats/stored_image.h"
#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// Whether two affines differ only as much as those that two programs write for one grid.
bool is_same_place(const Affine& a, const Affine& b);

/// Joins files along their channels, or along a new first axis if they have none. One stays as it
/// is.
Image join_channels(std::vector<Image> files, Run& run);

/// What MONAI's `reader` notes of a file beside its header. `given` is the user's `channel_dim`,
/// and `unturned` the file's affine if `as_closest_canonical` has changed it.
void note_origin(Image& image, ImageReader reader, int spatial_rank,
                 std::optional<ChannelDim> given, const std::optional<Affine>& unturned = {});

}  // namespace voxaug::detail
