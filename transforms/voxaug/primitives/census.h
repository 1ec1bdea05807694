#pragma once

#include <vector>

#include "voxaug/primitives/cropping.h"

namespace voxaug::detail {

struct ClassExtent {
  double value;
  std::int64_t voxels;
  /// The bounding box of the class's voxels, over all channels.
  Region box;
};

/// The classes of a label except 0 and NaN, in ascending order. Waits for a GPU, but does not
/// download the voxels.
std::vector<ClassExtent> classes_in(Plan& label, Queue& queue);

}  // namespace voxaug::detail
