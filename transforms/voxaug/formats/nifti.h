#pragma once

#include "voxaug/formats/formats.h"
#include "voxaug/formats/regions.h"

namespace voxaug::detail {

/// Whether the name ends in .nii, .hdr or .img, with or without .gz, in any letter case.
bool is_nifti_path(const std::filesystem::path& path);

/// The one or two files that a NIfTI name stands for.
struct NiftiFiles {
  std::filesystem::path header;
  /// The same as `header`, except in a .hdr/.img pair.
  std::filesystem::path voxels;
  bool gzipped = false;

  /// Looks only at the name, which must be NIfTI's.
  static NiftiFiles named(const std::filesystem::path& path);

  bool is_pair() const { return header != voxels; }
};

/// Reads NIfTI-1, NIfTI-2 or Analyze. A file that is cut short or fails its checksum is an error.
StoredImage read_nifti(const ReadRequest& request);

/// Reads only the header of a .nii file.
OpenedImage open_nifti(const std::filesystem::path& path);

/// Writes a host tensor indexed x, y, z[, t...], of any strides. It never leaves a partial file.
void write_nifti(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);

}  // namespace voxaug::detail
