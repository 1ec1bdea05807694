#pragma once

#include <filesystem>

namespace voxaug::detail {

/// The one or two files that a NIfTI name stands for.
struct NiftiFiles {
  std::filesystem::path header;
  /// The same as `header`, except in a .hdr/.img pair.
  std::filesystem::path voxels;
  bool gzipped = false;

  /// Looks only at the name, and refuses one that is not NIfTI's.
  static NiftiFiles named(const std::filesystem::path& path);

  bool is_pair() const { return header != voxels; }
};

}  // namespace voxaug::detail
