#pragma once

#include "voxaug/formats/formats.h"

namespace voxaug::detail::itk_io {

FormatHandlers handlers();

StoredImage read_nrrd(const ReadRequest& request);
StoredImage read_metaimage(const ReadRequest& request);
StoredImage read_dicom(const ReadRequest& request);
StoredImage read_png(const ReadRequest& request);
StoredImage read_tiff(const ReadRequest& request);

void write_nrrd(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);
void write_metaimage(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);

}  // namespace voxaug::detail::itk_io
