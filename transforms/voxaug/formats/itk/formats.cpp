#include "voxaug/formats/itk/formats.h"

#include "voxaug/formats/itk/handlers.h"

namespace voxaug::detail::itk_io {

std::span<const FileFormat> formats() {
  static const auto* const kFormats = new std::vector<FileFormat>{
      {.name = "NRRD", .read = read_nrrd, .write = write_nrrd},
      {.name = "MetaImage", .read = read_metaimage, .write = write_metaimage},
      {.name = "DICOM", .read = read_dicom},
      {.name = "PNG", .read = read_png},
      {.name = "TIFF", .read = read_tiff}};
  return *kFormats;
}

}  // namespace voxaug::detail::itk_io

extern "C" [[gnu::constructor]] void voxaug_register_itk_formats() {
  voxaug::detail::set_itk_formats(voxaug::detail::itk_io::formats);
}
