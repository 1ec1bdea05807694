// What comes from GDCM: its dictionary, and its decoders for the kinds of JPEG.

#pragma once

#include "voxaug/formats/itk/dicom_file.h"

namespace voxaug::detail::itk_io::dicom {

struct PixelFormat;

/// The value representation of a public element, or "UN".
std::string_view type_in_dictionary(Tag tag);

/// Decodes a frame of JPEG, JPEG-LS or JPEG 2000 whose samples have `precision` bits. Those of a
/// pixel are interleaved in the result. The stream must have been checked against `format`.
void decode_jpeg(std::string_view stream, std::string_view transfer_syntax,
                 const PixelFormat& format, int precision, std::span<std::byte> out);

}  // namespace voxaug::detail::itk_io::dicom
