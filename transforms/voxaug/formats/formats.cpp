#include "voxaug/formats/formats.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "voxaug/backend/threads.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/read_observer.h"

namespace voxaug::detail {
namespace {

namespace fs = std::filesystem;

struct FormatName {
  Format format;
  std::string_view name;
  std::array<std::string_view, 2> suffixes;
  bool is_written = false;
};

constexpr std::array<FormatName, 5> kProvided{{
    {Format::kDicom, "DICOM", {".dcm", ".dicom"}},
    {Format::kNrrd, "NRRD", {".nrrd", ".nhdr"}, true},
    {Format::kMetaImage, "MetaImage", {".mha", ".mhd"}, true},
    {Format::kPng, "PNG", {".png", ".png"}},
    {Format::kTiff, "TIFF", {".tif", ".tiff"}},
}};
constexpr const FormatName& kDicom = kProvided.front();
constexpr std::string_view kWritten =
    "NIfTI (.nii, .nii.gz, .hdr with .img), NRRD (.nrrd, .nhdr) and MetaImage (.mha, .mhd)";

constinit std::atomic<FormatHandlers (*)()> provider = nullptr;

const FormatName* format_by_name(const fs::path& path) {
  const std::string name = lower_case(path.string());
  for (const FormatName& format : kProvided) {
    if (name.ends_with(format.suffixes[0]) || name.ends_with(format.suffixes[1])) return &format;
  }
  return nullptr;
}

const FormatName& format_to_read(const fs::path& path) {
  if (is_folder(path)) return kDicom;
  if (const FormatName* format = format_by_name(path)) return *format;
  if (is_dicom_file(path)) return kDicom;
  fail(ErrorKind::kUnsupported,
       "not a format that voxaug reads: DICOM, PNG (.png), TIFF (.tif, .tiff), ", kWritten);
}

const FormatHandler& handler_of(const FormatName& format) {
  const auto provide = provider.load();
  const FormatHandlers handlers = provide != nullptr ? provide() : FormatHandlers();
  const auto found = std::ranges::find(handlers, format.format, &FormatHandler::format);
  if (found != handlers.end()) return *found;
  fail(ErrorKind::kUnsupported, format.name, " needs ITK, which this build lacks. Install ITK 5.2 ",
       "or later (on Debian or Ubuntu: apt-get install libinsighttoolkit5-dev) and build voxaug ",
       "again. A C++ program must also link voxaug::itk");
}

}  // namespace

void set_format_provider(FormatHandlers (*provide)()) { provider = provide; }

StoredImage read_image_file(const fs::path& path, const ReadOptions& options) {
  if (is_nifti_path(path)) return read_nifti(path);
  try {
    const ReadRequest request{.path = path,
                              .options = options,
                              .parallel_for = parallel_for,
                              .announce_read = announce_read};
    announce_read(path);
    StoredImage image = handler_of(format_to_read(path)).read(request);
    for (std::string& warning : image.warnings) warning.insert(0, path.string() + ": ");
    return image;
  } catch (const Error& error) {
    throw error.within(path.string());
  }
}

void write_image_file(const fs::path& path, const Tensor& voxels, const Affine& affine) {
  if (is_nifti_path(path)) {
    write_nifti(path, voxels, affine);
    return;
  }
  try {
    const FormatName* format = format_by_name(path);
    if (format == nullptr || !format->is_written) {
      fail(ErrorKind::kUnsupported, "not a format that voxaug writes: ", kWritten);
    }
    handler_of(*format).write(path, voxels, affine);
  } catch (const Error& error) {
    throw error.within(path.string());
  }
}

bool is_dicom_file(const fs::path& path) {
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
