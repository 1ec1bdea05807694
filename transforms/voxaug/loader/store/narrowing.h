#pragma once

#include <optional>

#include "voxaug/core/tensor.h"

namespace voxaug::detail {

/// The narrowest integer type that holds all the values of a contiguous host array, if they are
/// integers of up to 32 bits. Negative zero does not count as one, since it would lose its sign.
std::optional<DType> whole_type_of(const Tensor& values);

/// Throws if float16 would turn a finite value of such an array into infinity.
void require_float16_range(const Tensor& values);

}  // namespace voxaug::detail
