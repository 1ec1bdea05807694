#pragma once

#include "voxaug/formats/formats.h"

namespace voxaug::detail::itk_io {

/// The name, reader and writer of each. `built_in_formats` has their suffixes.
std::span<const FileFormat> formats();

StoredImage read_nrrd(const ReadRequest& request);
StoredImage read_metaimage(const ReadRequest& request);
StoredImage read_dicom(const ReadRequest& request);
StoredImage read_minc(const ReadRequest& request);
StoredImage read_vtk(const ReadRequest& request);
StoredImage read_gipl(const ReadRequest& request);
StoredImage read_mrc(const ReadRequest& request);

void write_nrrd(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);
void write_metaimage(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine);

}  // namespace voxaug::detail::itk_io
