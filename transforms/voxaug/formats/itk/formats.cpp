#include "voxaug/formats/itk/formats.h"

#include "voxaug/formats/itk/handlers.h"

namespace voxaug::detail::itk_io {

std::span<const FileFormat> formats() {
  static const auto* const kFormats = new std::vector<FileFormat>{
      {.name = "NRRD", .read = read_nrrd, .write = write_nrrd},
      {.name = "MetaImage", .read = read_metaimage, .write = write_metaimage},
      {.name = "DICOM", .read = read_dicom},
      {.name = "MINC", .read = read_minc},
      {.name = "VTK", .read = read_vtk},
      {.name = "GIPL", .read = read_gipl},
      {.name = "MRC", .read = read_mrc}};
  return *kFormats;
}

}  // namespace voxaug::detail::itk_io

extern "C" [[gnu::constructor]] void voxaug_register_itk_formats() {
  voxaug::detail::set_itk_formats(voxaug::detail::itk_io::formats);
}
