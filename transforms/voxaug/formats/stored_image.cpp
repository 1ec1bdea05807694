#include "voxaug/formats/stored_image.h"

#include <algorithm>

namespace voxaug::detail {

Tensor as_voxels(const Bytes& bytes, DType dtype, Dims shape, std::int64_t components) {
  Dims strides;
  std::int64_t stride = components;
  for (const std::int64_t length : shape) {
    strides.push_back(stride);
    stride *= length;
  }
  if (components > 1) {
    shape.push_back(components);
    strides.push_back(1);
  }
  return {bytes.view.data(), dtype, shape, strides, Device::cpu(), bytes.owner};
}

Affine swap_lps_and_ras(Affine affine, int spatial_rank) {
  for (int row = 0; row < std::min(spatial_rank, 2); ++row) {
    // A subtraction, so that no zero becomes negative.
    for (int column = 0; column < 4; ++column) affine(row, column) = 0 - affine(row, column);
  }
  return affine;
}

}  // namespace voxaug::detail
