// What LoadImage and LoadSegments do to images after reading them.

#pragma once

#include "voxaug/formats/stored_image.h"
#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

/// Whether two affines describe the same grid, allowing for the rounding of different programs.
bool is_same_place(const Affine& a, const Affine& b);

/// Concatenates images along their channel axis, or along a new first axis if they have none. A
/// single image is returned unchanged.
Image join_channels(std::vector<Image> files, Run& run);

/// Adds the metadata that MONAI's `reader` reports in addition to the header. `given` is the user's
/// `channel_dim`, and `original_affine` the file's affine if `as_closest_canonical` has changed it.
void note_origin(Image& image, ImageReader reader, int spatial_rank,
                 std::optional<ChannelDim> given,
                 const std::optional<Affine>& original_affine = {});

}  // namespace voxaug::detail
