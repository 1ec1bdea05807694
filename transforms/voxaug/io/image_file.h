#pragma once

#include <filesystem>

#include "voxaug/formats/formats.h"
#include "voxaug/pipeline/run.h"

namespace voxaug {

/// Reads an image, indexed x, y, z[, t] with its RAS affine. The voxels keep their stored type,
/// unless the file scales them. Warnings go to stderr. Transforms need the channels first, which
/// `LoadImage` or `EnsureChannelFirst` see to.
///
/// NIfTI is built in. NRRD, MetaImage, DICOM (a file or a folder), PNG and TIFF come with linking
/// `voxaug::itk`, and `register_format` adds others.
Image load(const std::filesystem::path& path, const ReadOptions& options = {});

/// A .nii, .npy or .b2nd file of any size, of which steps read only the regions that they need.
/// It has the axes and values that `load` would give. The last two formats have no affine.
Image open_volume(const std::filesystem::path& path);

/// Writes an image indexed x, y, z[, t], from any device, in the format that the name's suffix
/// says. The file is whole or absent. `SaveImage` writes an image with channels first.
void save(const std::filesystem::path& path, Image image, Context& context);
void save(const std::filesystem::path& path, Image image);

namespace detail {

/// `save`, which returns its warnings. They do not name the file.
std::vector<std::string> save_and_warn(const std::filesystem::path& path, Image image,
                                       Queue& queue);

/// `open_volume`, which leaves its warnings in `run`.
Image plan_open(const std::filesystem::path& path, Run& run);

/// `load` as a plan.
Image plan_load(const std::filesystem::path& path, const ReadOptions& options, Run& run);

/// The same for a file that has been read.
Image plan_load(const std::filesystem::path& path, StoredImage stored, Run& run);

}  // namespace detail
}  // namespace voxaug
