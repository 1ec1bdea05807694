#pragma once

#include <filesystem>

#include "voxaug/formats/formats.h"
#include "voxaug/pipeline/run.h"

namespace voxaug {

/// Reads an image, indexed x, y, z[, t] with its RAS affine. The voxels keep their stored type,
/// unless the file scales them. Warnings go to the warning handler. Transforms need the channels
/// first, which `LoadImage` or `EnsureChannelFirst` see to.
///
/// DICOM (a file or a folder), NRRD, MetaImage and a few others come with linking `voxaug::itk`,
/// and `register_format` adds more. Several arrays of a .npz file are stacked along a first axis.
Image load(const std::filesystem::path& path, const ReadOptions& options = {});

/// The same for the files of one DICOM series, in any order.
Image load_series(std::span<const std::filesystem::path> files, const ReadOptions& options = {});

/// A .nii, .npy or .b2nd file of any size, of which steps read only the regions that they need.
/// It has the axes and values that `load` would give. The last two formats have no affine.
Image open_volume(const std::filesystem::path& path);

/// Writes an image indexed x, y, z[, t], from any device, in the format that the name's suffix
/// says. The file is whole or absent. `SaveImage` writes an image with channels first.
void save(const std::filesystem::path& path, Image image, Context& context);
void save(const std::filesystem::path& path, Image image);

namespace detail {

/// Whether the name is that of a PNG or TIFF file.
bool is_picture_path(const std::filesystem::path& path);

/// `save`, which returns its warnings. They do not name the file.
std::vector<std::string> save_and_warn(const std::filesystem::path& path, Image image,
                                       Queue& queue);

/// `open_volume`, which leaves its warnings in `run`.
Image plan_open(const std::filesystem::path& path, Run& run);

/// `load` and `load_series` as plans.
Image plan_load(const std::filesystem::path& path, const ReadOptions& options, Run& run);
Image plan_series(std::span<const std::filesystem::path> files, const ReadOptions& options,
                  Run& run);

/// The same for a file that has been read.
Image plan_load(const std::filesystem::path& path, StoredImage stored, Run& run);

}  // namespace detail
}  // namespace voxaug
