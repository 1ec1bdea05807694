// The rarer formats. ITK reads their headers, but does not always notice missing voxels.

#include <itkGiplImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkVTKImageIO.h>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/itk/image_io.h"
#include "voxaug/formats/itk/payload.h"

namespace voxaug::detail::itk_io {
namespace {

void require_header(const std::filesystem::path& path, std::size_t size) {
  const std::size_t held = detail::File::to_read(path).status().size;
  if (held < size) fail(ErrorKind::kFile, "cut short: ", held, " bytes are too few for its header");
}

/// ITK's reader of VTK sets the locale of the whole process to C, and leaves it so.
class KeptLocale {
 public:
  KeptLocale() = default;
  KeptLocale(const KeptLocale&) = delete;
  KeptLocale& operator=(const KeptLocale&) = delete;
  // NOLINTBEGIN(concurrency-mt-unsafe): only what ITK has just changed is set again.
  ~KeptLocale() {
    if (name_ != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, name_.c_str());
  }

 private:
  std::string name_ = std::setlocale(LC_ALL, nullptr);
  // NOLINTEND(concurrency-mt-unsafe)
};

ImageInformation inspect_locked(::itk::ImageIOBase* io, const std::filesystem::path& path) {
  const LibraryLock lock;
  const KeptLocale locale;
  return inspect(io, path);
}

/// `payload` says how the voxels follow the header.
StoredImage with_payload(const ImageInformation& found, const ReadRequest& request,
                         Payload payload) {
  payload.dtype = found.dtype;
  payload.shape = found.shape;
  payload.components = found.components;
  payload.attached = read_file(request.path);
  StoredImage image = found.image;
  image.voxels = read_payload(payload, request, image.warnings);
  return image;
}

/// From ITK 5.4 on, its reader may turn the axes itself.
void keep_ras(auto& io) {
  if constexpr (requires { io.SetRAStoLPS(false); }) io.SetRAStoLPS(false);
}

}  // namespace

StoredImage read_minc(const ReadRequest& request) {
  constexpr std::size_t kBestRatio = 8192;  // Deflated bytes that are scaled to doubles.
  const std::size_t held = detail::File::to_read(request.path).status().size;
  const LibraryLock lock;  // HDF5 serves one thread at a time.
  const auto io = ::itk::MINCImageIO::New();
  keep_ras(*io);
  const ImageInformation found = inspect(io, request.path);
  if (bytes_claimed(found.shape, found.dtype, found.components) > held * kBestRatio)
    fail(ErrorKind::kFile, "cut short: ", held, " bytes cannot hold the shape ", found.shape);
  StoredImage image = found.image;
  image.voxels = as_voxels(found.read(), found.dtype, found.shape, found.components);
  // MINC's world is RAS, which ITK passes on as if it were LPS.
  image.affine = swap_lps_and_ras(image.affine, image.spatial_rank);
  return image;
}

StoredImage read_vtk(const ReadRequest& request) {
  const Bytes start = read_file(request.path, 1024);
  if (!start.text().starts_with("# vtk")) fail(ErrorKind::kFile, "cut short, or not a VTK file");
  const auto io = ::itk::VTKImageIO::New();
  const ImageInformation found = inspect_locked(io, request.path);
  const bool is_text = io->GetFileType() == ::itk::IOFileEnum::ASCII;
  // ITK would convert these as it reads them.
  if (found.components > 4 ||
      (is_text && start.text().find("COLOR_SCALARS") != std::string_view::npos))
    fail(ErrorKind::kUnsupported, "VTK's tensors, and its colours as text, are not supported");
  if (io->GetHeaderSize() <= 0) fail(ErrorKind::kFile, "cut short: its header has no end");
  return with_payload(found, request,
                      {.encoding = is_text ? Payload::Encoding::kText : Payload::Encoding::kRaw,
                       .big_endian = true,
                       .skipped_bytes = io->GetHeaderSize()});
}

StoredImage read_gipl(const ReadRequest& request) {
  constexpr int kHeaderSize = 256;
  require_header(request.path, kHeaderSize);
  return with_payload(inspect_locked(::itk::GiplImageIO::New(), request.path), request,
                      {.big_endian = true, .skipped_bytes = kHeaderSize});
}

StoredImage read_mrc(const ReadRequest& request) {
  constexpr std::int64_t kHeaderSize = 1024;
  require_header(request.path, kHeaderSize);
  // ITK would allocate whatever the extension claims. The number of the first axis, 1 to 3, shows
  // the byte order.
  const Bytes header = read_file(request.path, kHeaderSize);
  const bool is_big = header.view[64] == std::byte{0};
  const auto skipped =
      kHeaderSize + static_cast<std::int64_t>(ByteReader(header.view, is_big).ahead(92).number(4));
  require_header(request.path, skipped);
  return with_payload(inspect_locked(::itk::MRCImageIO::New(), request.path), request,
                      {.big_endian = is_big, .skipped_bytes = skipped});
}

}  // namespace voxaug::detail::itk_io
