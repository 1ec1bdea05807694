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

/// One of MONAI's image readers. They disagree about some files, and this says whose result to
/// reproduce. As in MONAI, the default is used if the named reader cannot read the file's format.
enum class ImageReader : std::uint8_t { kNibabel, kItk, kNrrd, kPil, kPydicom, kNumpy };

/// How to read the segments of a DICOM SEG or RTSTRUCT.
struct SegmentChoice {
  /// The names of the segments to read, in this order. Empty means all.
  std::vector<std::string> names;
  /// Whether a name that the file lacks gives an empty segment instead of an error.
  bool allow_missing = false;
  /// Whether the segments become the classes of one channel, instead of a channel each.
  bool as_classes = false;
  /// The RAS grid of the segmented image. The contours of an RTSTRUCT are rasterised on it. A SEG
  /// keeps its own grid, and takes the spacing from this one only if it has none.
  Grid grid;
};

struct ReadOptions {
  /// Which reader to agree with. By default nibabel for NIfTI, PIL for PNG, JPEG and BMP, and ITK
  /// for most other formats.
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
  /// Whether a TIFF file's spacing and axes are taken from its ImageJ or OME description.
  bool spacing_from_description = false;
  /// Set by LoadSegments.
  std::optional<SegmentChoice> segments;
};

/// An image as its file stores it.
struct StoredImage {
  /// On the host, indexed x, y, z[, t...], in the stored type and native byte order. It must own
  /// its memory.
  Tensor voxels;
  /// The largest number of leading axes that are spatial. Any axes after them are channels or time.
  int spatial_rank = 3;
  /// A voxel's value is `slope * stored + intercept`.
  double slope = 1;
  double intercept = 0;
  /// From voxel indices to RAS.
  Affine affine;
  /// Which of MONAI's readers this result agrees with. LoadImage follows that reader's axis order
  /// and metadata.
  ImageReader reader = ImageReader::kNibabel;
  Value::Dict header;
  std::vector<std::string> warnings;
};

namespace detail {

/// Views `bytes` as an array in Fortran order. If a voxel has several interleaved `components`,
/// they become the last axis.
Tensor as_voxels(const Bytes& bytes, DType dtype, Dims shape, std::int64_t components = 1);

/// The size in bytes of the voxels that a header describes. Throws if no file can hold that shape.
std::size_t bytes_claimed(const Dims& shape, DType dtype, std::int64_t components = 1);

/// Converts an affine between LPS and RAS, in either direction. A 1D image has no y to negate.
Affine swap_lps_and_ras(Affine affine, int spatial_rank = 3);

/// The type in which a file stores `dtype`: float for Float16 and BFloat16, and a byte for bool.
DType stored_dtype(DType dtype);

/// A dense copy of a host tensor of any strides, with the first axis fastest as image files have
/// it. It has the `stored_dtype`, and follows `offset` bytes of zeros.
Bytes in_fortran_order(const Tensor& source, std::size_t offset = 0);

}  // namespace detail
}  // namespace voxaug
