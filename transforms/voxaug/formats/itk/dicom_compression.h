#pragma once

#include "voxaug/formats/itk/dicom_pixels.h"

namespace voxaug::detail::itk_io::dicom {

/// The stream of each of `count` compressed frames. Refuses one that is not whole or does not
/// match `format`, before anything is allocated for its pixels.
std::vector<std::string> compressed_frames(const DataSet& tags, const PixelFormat& format,
                                           std::size_t count);

/// Decodes one of those streams. The samples of a pixel are interleaved in `out`.
void decompress_frame(std::string_view stream, const DataSet& tags, const PixelFormat& format,
                      std::span<std::byte> out);

}  // namespace voxaug::detail::itk_io::dicom
