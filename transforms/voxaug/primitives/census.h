#pragma once

#include <vector>

#include "voxaug/primitives/cropping.h"

namespace voxaug::detail {

struct ClassExtent {
  double value;
  std::int64_t voxels;
  /// Around its voxels in all channels.
  Region box;
};

/// The classes of a label but for 0 and NaN, from the lowest. Waits for a GPU, but leaves the
/// voxels there.
std::vector<ClassExtent> classes_in(Plan& label, Queue& queue);

}  // namespace voxaug::detail
