// ITK's origin, spacing and direction in LPS, to and from one affine in RAS. None of this is
// inline, so that a user's compiler flags cannot change its roundings.

#pragma once

#include <itkDataObject.h>

#include "voxaug/sample/image.h"

namespace voxaug::detail {

enum class ItkRegion : std::uint8_t { kLargest, kBuffered };

/// The shape of a region of `image` as (C, X, Y[, Z]), and the affine from its first voxel.
/// `image` is an `itk::ImageBase` of one to three dimensions.
Grid itk_grid(const ::itk::DataObject& image, ItkRegion region);

/// Gives `target` the channels, the largest region and the place in the world of `image`. The
/// region begins at the index `start`, or at 0 if that is empty. Throws if they do not fit its
/// type.
void describe_to_itk(const Image& image, ::itk::DataObject& target, const Dims& start = {});

/// Gives `target` the very region, origin, spacing and direction of `source`, and `channels`.
void copy_itk_grid(const ::itk::DataObject& source, ::itk::DataObject& target,
                   std::int64_t channels);

/// Whether two affines agree to a thousandth of a voxel, which allows for files that store their
/// geometry in float32.
bool are_aligned(const Affine& a, const Affine& b);

}  // namespace voxaug::detail
