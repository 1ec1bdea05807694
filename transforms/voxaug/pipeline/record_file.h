// What an inverse needs of an image, as a small JSON file, so that another process can undo it.

#pragma once

#include <filesystem>

#include "voxaug/sample/image.h"

namespace voxaug {

/// Writes the image's grid, the name of its file and its history, but no voxels.
void save_record(const std::filesystem::path& path, const Image& image);

/// An image of zeros that takes no memory, and stands in for the saved one in `Invert`. That needs
/// a chain with the same steps, such as one from the same pipeline file.
Image load_record(const std::filesystem::path& path);

}  // namespace voxaug
