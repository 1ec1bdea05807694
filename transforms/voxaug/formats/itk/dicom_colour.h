// The colours that are not stored as RGB.

#pragma once

#include "voxaug/core/dtype.h"
#include "voxaug/formats/itk/dicom_file.h"

namespace voxaug::detail::itk_io::dicom {

/// Converts triples of bytes in place.
void ybr_to_rgb(std::span<std::byte> pixels);

/// The RGB entry for each of the `indices`, which are of type `dtype`. As in ITK, it has 8 bits.
Bytes apply_palette(const DataSet& tags, std::span<const std::byte> indices, DType dtype);

}  // namespace voxaug::detail::itk_io::dicom
