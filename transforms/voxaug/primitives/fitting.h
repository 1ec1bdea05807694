// Brings an image to a size without resampling it.

#pragma once

#include "voxaug/primitives/cropping.h"
#include "voxaug/primitives/padding.h"

namespace voxaug::detail {

/// The middle `size` voxels of `shape`. An axis that is too short stays whole.
Region middle_of(const Dims& shape, const Dims& size);

/// The padding that brings `shape` up to `size`.
Margins margins_up_to(const Dims& shape, const Dims& size, PadMethod method);

/// Crops the middle and pads the rest for the k-th key, and returns the details for its record.
Value fit(Image& image, const Dims& size, PadMethod method, const Padder& padder, int k,
          Queue& queue);

/// Crops to `region` and pads where that lies outside the image. Returns details as `fit` does.
Value cut_out(Image& image, const Region& region, const Padder& padder, int k, Queue& queue);

void unfit(Image& image, const Value& details, Queue& queue);

}  // namespace voxaug::detail
