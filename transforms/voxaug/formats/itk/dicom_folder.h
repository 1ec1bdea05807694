#pragma once

#include "voxaug/formats/formats.h"
#include "voxaug/formats/itk/dicom_file.h"

namespace voxaug::detail::itk_io::dicom {

/// The files of the one series in a folder, or of the one that the request names, in the order of
/// their names. Whatever is no DICOM image is passed over, but a damaged one is an error.
std::vector<File> read_series(const ReadRequest& request, std::vector<std::string>& warnings);

}  // namespace voxaug::detail::itk_io::dicom
