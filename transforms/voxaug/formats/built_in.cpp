#include <algorithm>
#include <atomic>

#include "voxaug/formats/file.h"
#include "voxaug/formats/formats.h"
#include "voxaug/formats/mgh.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/numpy.h"
#include "voxaug/formats/pictures/pictures.h"

namespace voxaug::detail {
namespace {

constinit std::atomic<std::span<const FileFormat> (*)()> itk_provider = nullptr;

const FileFormat& itk_format(std::string_view name) {
  const auto provide = itk_provider.load();
  const std::span formats = provide != nullptr ? provide() : std::span<const FileFormat>();
  const auto found = std::ranges::find(formats, name, &FileFormat::name);
  if (found != formats.end()) return *found;
  fail(ErrorKind::kUnsupported, name, " needs ITK, which this build lacks. Install ITK 5.2 ",
       "or later (on Debian or Ubuntu: apt-get install libinsighttoolkit5-dev) and build voxaug ",
       "again. A C++ program must also link voxaug::itk");
}

// These load ITK at their first call.

auto itk_reader(std::string_view name) {
  return [name](const ReadRequest& request) { return itk_format(name).read(request); };
}

auto itk_writer(std::string_view name) {
  return [name](const auto&... arguments) { itk_format(name).write(arguments...); };
}

}  // namespace

void set_itk_formats(std::span<const FileFormat> (*provide)()) { itk_provider = provide; }

std::vector<FileFormat> built_in_formats() {
  return {{.name = "DICOM",
           .suffixes = {".dcm", ".dicom"},
           .recognises = [](const auto& path) { return is_folder(path) || is_dicom_file(path); },
           .read = itk_reader("DICOM"),
           .label = "DICOM"},
          {.name = "BMP", .suffixes = {".bmp"}, .read = read_picture},
          {.name = "MINC", .suffixes = {".mnc", ".mnc2"}, .read = itk_reader("MINC")},
          {.name = "VTK", .suffixes = {".vtk"}, .read = itk_reader("VTK")},
          {.name = "GIPL", .suffixes = {".gipl"}, .read = itk_reader("GIPL")},
          {.name = "MRC", .suffixes = {".mrc", ".rec"}, .read = itk_reader("MRC")},
          {.name = "MGH", .suffixes = {".mgz", ".mgh", ".mgh.gz"}, .read = read_mgh},
          {.name = "NIfTI",
           .suffixes = {".nii", ".nii.gz", ".hdr", ".hdr.gz", ".img", ".img.gz"},
           .recognises = is_nifti_path,
           .read = read_nifti,
           .write = write_nifti,
           .label = "NIfTI (.nii, .nii.gz, .hdr with .img)"},
          {.name = "NRRD",
           .suffixes = {".nrrd", ".nhdr"},
           .read = itk_reader("NRRD"),
           .write = itk_writer("NRRD")},
          {.name = "MetaImage",
           .suffixes = {".mha", ".mhd"},
           .read = itk_reader("MetaImage"),
           .write = itk_writer("MetaImage")},
          {.name = "JPEG", .suffixes = {".jpg", ".jpeg"}, .read = read_picture},
          {.name = "PNG", .suffixes = {".png"}, .read = read_picture, .write = write_png},
          {.name = "TIFF", .suffixes = {".tif", ".tiff"}, .read = read_tiff, .write = write_tiff},
          {.name = "NumPy archive", .suffixes = {".npz"}, .read = read_npz},
          {.name = "NumPy", .suffixes = {".npy"}, .read = read_npy, .write = write_npy}};
}

bool is_dicom_file(const std::filesystem::path& path) {
  constexpr std::size_t kPreamble = 128;
  const Bytes bytes = read_file(path, kPreamble + 4);
  const std::string_view start = bytes.text();
  if (start.size() < kPreamble + 4) return false;
  if (start.ends_with("DICM")) return true;
  // Old files begin with a short element early in group 2 or 8, with or without its type's name.
  const bool is_early = (start[0] == 2 || start[0] == 8) && start[1] == 0 &&
                        static_cast<unsigned char>(start[2]) <= 0x18 && start[3] == 0;
  const std::string_view type = start.substr(4, 2);
  const bool is_typed = type == "UL" || type == "CS" || type == "UI" || type == "OB";
  const bool is_short = start[4] != 0 && start.substr(5, 3) == std::string_view("\0\0\0", 3);
  return is_early && (is_typed || is_short);
}

}  // namespace voxaug::detail
