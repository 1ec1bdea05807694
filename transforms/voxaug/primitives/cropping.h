#pragma once

#include "voxaug/core/bit_mask.h"
#include "voxaug/core/random.h"
#include "voxaug/pipeline/run.h"

namespace voxaug::detail {

inline constexpr std::string_view kPatchArguments = R"(
  label_key (key): the label that decides where the patches lie.
  spatial_size: of a patch, in voxels, for all axes or for each. Zero or less means the whole axis.
  num_samples: the number of patches.
  allow_smaller: whether an axis shorter than the patch gives a shorter patch, and is no error.)";

/// The most patches that one step may cut from one sample.
inline constexpr int kMostPatches = 1 << 16;

/// Voxels from `start` up to `end` on each spatial axis. It may reach outside an image.
struct Region {
  Dims start;
  Dims end;

  static Region of(const Dims& start, const Dims& size);
};

/// How many voxels to add at each end of each spatial axis, or to take away.
struct Margins {
  Dims before;
  Dims after;
};

/// How far `region` reaches outside `shape`.
Margins overhang_of(const Region& region, const Dims& shape);

/// Each axis of `shape` times its scale, rounded up. A scale of zero or less keeps the axis whole.
Dims scaled_sizes(std::string_view name, const Each<double>& scales, const Dims& shape);

/// The middle `size` voxels of `shape`. An axis that is too short stays whole.
Region middle_of(const Dims& shape, const Dims& size);

/// A region of `size` at a random place in `shape`. An axis that is too short stays whole.
Region place_anywhere(const Dims& size, const Dims& shape, Random& random);

/// The bounding box of the set voxels of `mask`, if there are any.
std::optional<Region> bounding_box(const BitMask& mask, const Dims& shape);

/// Crops to the part of `region` that lies inside, and returns the details for the image's record.
Value::Dict crop_to(Image& image, const Region& region);

/// Undoes `crop_to`: pads with zeros where `details` says that voxels were cut off.
void uncrop(Image& image, const Value& details, Queue& queue);

void note_region(const Region& region, Run& run);

}  // namespace voxaug::detail
