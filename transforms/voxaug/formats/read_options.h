#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace voxaug {

/// One of MONAI's readers. Where they disagree about a file, the result is that of the one named.
/// If it cannot read the file's format, the default is used, as in MONAI.
enum class ImageReader : std::uint8_t { kNibabel, kItk, kNrrd, kPil, kPydicom };

struct ReadOptions {
  /// By default nibabel for NIfTI, PIL for PNG, and ITK for the rest.
  std::optional<ImageReader> reader;
  /// Which series of a DICOM folder to read: its UID, number or description.
  std::string series_name;
  /// Whether a DICOM series gets the tags of its first slice as its header.
  bool series_meta = false;
};

}  // namespace voxaug
