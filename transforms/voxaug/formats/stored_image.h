#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "voxaug/core/affine.h"
#include "voxaug/core/tensor.h"
#include "voxaug/core/value.h"
#include "voxaug/formats/bytes.h"
#include "voxaug/formats/read_options.h"

namespace voxaug {

/// An image as its file stores it.
struct StoredImage {
  /// On the host, indexed x, y, z[, t...], in the stored type and native byte order. It must own
  /// its memory.
  Tensor voxels;
  /// How many of the leading axes lie in space, at most. Any after them are channels or time.
  int spatial_rank = 3;
  /// A voxel's value is `slope * stored + intercept`.
  double slope = 1;
  double intercept = 0;
  /// From voxel indices to RAS.
  Affine affine;
  /// Which of MONAI's readers it agrees with. LoadImage takes its axis order and metadata from
  /// that.
  ImageReader reader = ImageReader::kNibabel;
  Value::Dict header;
  std::vector<std::string> warnings;
};

namespace detail {

/// Views `bytes` as an array whose first axis is the fastest. Several `components` are faster
/// still, and become a last axis.
Tensor as_voxels(const Bytes& bytes, DType dtype, Dims shape, std::int64_t components = 1);

/// Turns an affine to LPS into one to RAS, and back. An image of one axis has no y to negate.
Affine swap_lps_and_ras(Affine affine, int spatial_rank = 3);

}  // namespace detail
}  // namespace voxaug
