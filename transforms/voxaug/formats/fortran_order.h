#pragma once

#include "voxaug/core/tensor.h"

namespace voxaug::detail {

/// Copies a host tensor of any strides into dense memory whose first axis is the fastest, as image
/// files have it. Float16 and BFloat16 become float, and bool becomes one byte of 0 or 1.
void copy_in_fortran_order(const Tensor& source, void* destination);

}  // namespace voxaug::detail
