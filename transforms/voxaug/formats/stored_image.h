#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "voxaug/core/geometry.h"
#include "voxaug/core/tensor.h"
#include "voxaug/core/value.h"
#include "voxaug/formats/bytes.h"

namespace voxaug {

/// One of MONAI's readers. Where they disagree about a file, the result is that of the one named.
/// If it cannot read the file's format, the default is used, as in MONAI.
enum class ImageReader : std::uint8_t { kNibabel, kItk, kNrrd, kPil, kPydicom, kNumpy };

/// What to make of the segments of a DICOM SEG or RTSTRUCT.
struct SegmentChoice {
  /// Those to read, in this order. Empty means all.
  std::vector<std::string> names;
  /// Whether a name that the file lacks gives an empty segment, or an error.
  bool allow_missing = false;
  /// Whether they become the classes of one channel, or a channel each.
  bool as_classes = false;
  /// That of their image, in RAS. Contours are drawn on it. A SEG keeps its own, and takes only a
  /// spacing that it lacks.
  Grid grid;
};

struct ReadOptions {
  /// By default nibabel for NIfTI, PIL for PNG, JPEG and BMP, and ITK for most others.
  std::optional<ImageReader> reader;
  /// Which series of a DICOM folder to read: its UID, number or description.
  std::string series_name;
  /// Whether a DICOM series gets the tags of its first slice as its header.
  bool series_meta = false;
  /// Which arrays of a .npz file to read. Empty means all.
  std::vector<std::string> npz_keys;
  /// Whether the tiles of a Siemens mosaic become slices.
  bool unpack_mosaic = false;
  /// Whether unevenly spaced DICOM slices are interpolated onto an even grid, or refused.
  bool resample_gaps = false;
  /// Whether a TIFF file has the spacing and axes that ImageJ or OME describe in it.
  bool spacing_from_description = false;
  /// Set by LoadSegments.
  std::optional<SegmentChoice> segments;
};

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

/// The size of the voxels that a header claims. Refuses a shape that no file can hold.
std::size_t bytes_claimed(const Dims& shape, DType dtype, std::int64_t components = 1);

/// Turns an affine to LPS into one to RAS, and back. An image of one axis has no y to negate.
Affine swap_lps_and_ras(Affine affine, int spatial_rank = 3);

/// The type in which a file stores `dtype`: float for Float16 and BFloat16, and a byte for bool.
DType stored_dtype(DType dtype);

/// A dense copy of a host tensor of any strides, with the first axis fastest as image files have
/// it. It has the `stored_dtype`, and follows `offset` bytes of zeros.
Bytes in_fortran_order(const Tensor& source, std::size_t offset = 0);

}  // namespace detail
}  // namespace voxaug
