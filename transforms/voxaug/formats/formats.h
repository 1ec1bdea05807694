// The registry of file formats. NIfTI is built in; the ITK library provides the others.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "voxaug/formats/stored_image.h"

namespace voxaug::detail {

enum class Format : std::uint8_t { kNifti, kNrrd, kMetaImage, kDicom, kPng, kTiff };

/// What a reader is asked for.
struct ReadRequest {
  std::filesystem::path path;
  ReadOptions options;
  /// The caller's thread pool. A reader in a Python module of its own links to another.
  void (*parallel_for)(std::int64_t, const std::function<void(std::int64_t)>&) = nullptr;
  /// The caller's `announce_read`, for each file but `path` that the reader goes on to open.
  void (*announce_read)(const std::filesystem::path&) = nullptr;
};

/// The code for one format. Its errors and warnings give the cause, without the name of the file.
struct FormatHandler {
  Format format;
  StoredImage (*read)(const ReadRequest& request);
  /// Null if the format is only read. It gets voxels on the host, and leaves a whole file or none.
  void (*write)(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);
};

using FormatHandlers = std::span<const FormatHandler>;

/// Sets where the formats other than NIfTI come from. `provide` is called whenever one is needed
/// and not before, from any thread. It may throw to say why it has none.
void set_format_provider(FormatHandlers (*provide)());

/// Reads a file in the format that its name says. A folder is a DICOM series, and a DICOM file may
/// have any other name.
StoredImage read_image_file(const std::filesystem::path& path, const ReadOptions& options);

/// Writes a host tensor indexed x, y, z[, t...], of any strides, in the format that the name says.
void write_image_file(const std::filesystem::path& path, const Tensor& voxels,
                      const Affine& affine);

/// Whether a regular file starts as DICOM does, with or without the preamble.
bool is_dicom_file(const std::filesystem::path& path);

}  // namespace voxaug::detail
