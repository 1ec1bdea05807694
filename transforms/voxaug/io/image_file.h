#pragma once

#include <filesystem>

#include "voxaug/formats/formats.h"
#include "voxaug/pipeline/run.h"

namespace voxaug {

/// Reads an image, indexed x, y, z[, t] with its RAS affine. The voxels keep their stored type,
/// unless the file scales them. Warnings go to the warning handler. Transforms need the channels
/// first, which `LoadImage` or `EnsureChannelFirst` see to.
///
/// Link `voxaug::itk` to read DICOM (a file or a folder), NRRD, MetaImage and a few other formats.
/// `register_format` adds more. Several arrays of a .npz file are stacked along a new first axis.
Image load(const std::filesystem::path& path, const ReadOptions& options = {});

/// Like `load`, for the files of one DICOM series, given in any order.
Image load_series(std::span<const std::filesystem::path> files, const ReadOptions& options = {});

/// Opens a .nii, .npy or .b2nd file of any size without loading it: steps read only the regions
/// that they need. The image has the axes and values that `load` would give. The .npy and .b2nd
/// formats store no affine.
Image open_volume(const std::filesystem::path& path);

/// Writes an image indexed x, y, z[, t], from any device, in the format that the path's suffix
/// names. It never leaves a partial file. Use `SaveImage` for an image with its channels first.
void save(const std::filesystem::path& path, Image image, Context& context);
void save(const std::filesystem::path& path, Image image);

namespace detail {

/// Whether the name is that of a PNG or TIFF file.
bool is_picture_path(const std::filesystem::path& path);

/// Like `save`, but returns the warnings, which do not name the file.
std::vector<std::string> save_and_warn(const std::filesystem::path& path, Image image,
                                       Queue& queue);

/// Like `open_volume`, but adds the warnings to `run`.
Image plan_open(const std::filesystem::path& path, Run& run);

/// Like `load` and `load_series`, but within `run`, so that operations may still be pending.
Image plan_load(const std::filesystem::path& path, const ReadOptions& options, Run& run);
Image plan_series(std::span<const std::filesystem::path> files, const ReadOptions& options,
                  Run& run);

/// Like `plan_load`, for a file that has already been read into `stored`.
Image plan_load(const std::filesystem::path& path, StoredImage stored, Run& run);

}  // namespace detail
}  // namespace voxaug
