#pragma once

#include "voxaug/core/tensor.h"
#include "voxaug/formats/bytes.h"

namespace voxaug::detail {

/// The type in which a file stores `dtype`: float for Float16 and BFloat16, and a byte for bool.
DType stored_dtype(DType dtype);

/// A dense copy of a host tensor of any strides, with the first axis fastest as image files have
/// it. It has the `stored_dtype`, and follows `offset` bytes of zeros.
Bytes in_fortran_order(const Tensor& source, std::size_t offset = 0);

}  // namespace voxaug::detail
