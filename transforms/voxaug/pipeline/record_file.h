/// @file
/// Saves an image's history as a small JSON file, so that another process can invert its
/// transforms.

#pragma once

#include <filesystem>

#include "voxaug/sample/image.h"

namespace voxaug {

/// Writes the image's grid, the name of its file and its history, but no voxels.
void save_record(const std::filesystem::path& path, const Image& image);

/// Reads a file that `save_record` wrote. The result is an image of zeros that takes no memory, and
/// stands in for the saved image in `Invert`. `Invert` then needs a chain with the same steps as
/// the original, such as one built from the same pipeline file.
Image load_record(const std::filesystem::path& path);

}  // namespace voxaug
