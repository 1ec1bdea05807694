// PNG, JPEG, BMP and TIFF. Without their libraries, the functions say what to install.

#pragma once

#include "voxaug/formats/formats.h"

namespace voxaug::detail {

bool built_with_pictures();

/// Reads PNG, JPEG or BMP, whichever the file is: datasets often have one under another's name.
StoredImage read_picture(const ReadRequest& request);
StoredImage read_png(const Bytes& contents, const ReadOptions& options);
StoredImage read_jpeg(const Bytes& contents, const ReadOptions& options);
StoredImage read_bmp(const Bytes& contents, const ReadOptions& options);
StoredImage read_tiff(const ReadRequest& request);

void write_png(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);
void write_tiff(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);

/// Makes it agree with MONAI's PILReader, which gives no geometry, and notes PIL's names for the
/// format and the kind of pixel.
void describe_as_pil(StoredImage& image, const char* format, const char* mode);

/// Makes it agree with ITK, which takes the axes for LPS.
void describe_as_itk(StoredImage& image, double x_spacing, double y_spacing, double z_spacing = 1);

}  // namespace voxaug::detail
