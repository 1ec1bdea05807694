#pragma once

#include "voxaug/backend/backend.h"

namespace voxaug::detail {

/// Where tensors have a shape and no memory. Steps plan on them as on a GPU's, and whatever needs
/// their values throws.
inline constexpr Device kShapesOnly = Device::cuda(Device::kCurrent - 1);

}  // namespace voxaug::detail
