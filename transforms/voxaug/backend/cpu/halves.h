#pragma once

#include "voxaug/core/half.h"

namespace voxaug::detail {

/// `Float16::from` for as many leading values as the processor can convert in whole vectors.
/// Returns their count.
int to_halves_in_hardware(const float* from, int count, Float16* to);

}  // namespace voxaug::detail
