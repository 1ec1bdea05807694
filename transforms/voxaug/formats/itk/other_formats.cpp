// The formats that ITK reads whole. What is here guards against its readers' faults.

#include <itkBMPImageIO.h>
#include <itkGiplImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkVTKImageIO.h>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/itk/image_io.h"
#include "voxaug/formats/pictures/pictures.h"

namespace voxaug::detail::itk_io {
namespace {

/// The file must hold `overhead` bytes beside its voxels, of which each takes `least_size` at
/// least.
StoredImage read_whole(::itk::ImageIOBase* io, const std::filesystem::path& path,
                       std::size_t overhead, std::optional<double> least_size = {}) {
  const std::size_t held = detail::File::to_read(path).status().size;
  const LibraryLock lock;
  const ImageInformation found = inspect(io, path);
  const auto size = static_cast<double>(bytes_claimed(found.shape, found.dtype, found.components));
  const double needed = static_cast<double>(overhead) +
                        (least_size ? *least_size * size / size_of(found.dtype) : size);
  if (needed > static_cast<double>(held))
    fail(ErrorKind::kFile, "cut short: ", held, " bytes cannot hold ", found.dtype,
         " voxels of shape ", found.shape);
  StoredImage image = found.image;
  image.voxels = as_voxels(found.read(), found.dtype, found.shape, found.components);
  return image;
}

/// From ITK 5.4 on, a reader may turn the axes itself.
void keep_ras(auto& io) {
  if constexpr (requires { io.SetRAStoLPS(false); }) io.SetRAStoLPS(false);
}

}  // namespace

StoredImage read_bmp(const ReadRequest& request) {
  const Bytes start = read_file(request.path, 54);
  if (!start.text().starts_with("BM")) return read_picture(request);
  const auto field = [&](std::size_t at, std::size_t size) {
    return ByteReader(start.view).ahead(at).number(size);
  };
  const std::uint64_t bits = field(28, 2);
  // ITK's decoder of runs does not look where it writes.
  if (field(14, 4) < 40 || field(30, 4) != 0 || (bits != 8 && bits != 24 && bits != 32))
    fail(ErrorKind::kUnsupported, "only BMP of 8, 24 or 32 bits without compression is supported");
  const bool as_itk = request.options.reader == ImageReader::kItk;
  const std::uint64_t row = ((field(18, 4) * bits) + 31) / 32 * 4;
  const auto rows =
      static_cast<std::uint64_t>(std::abs(std::int64_t{static_cast<std::int32_t>(field(22, 4))}));
  const auto io = ::itk::BMPImageIO::New();
  io->SetExpandRGBPalette(as_itk);
  StoredImage image = read_whole(
      io, request.path, field(10, 4) + (std::min<std::uint64_t>(row, 1U << 31U) * rows), 0);
  if (as_itk) return image;
  if (bits == 32) image.voxels = image.voxels.narrow(2, 0, 3);
  const auto is_grey = [](const auto& colour) {
    return colour[0] == colour[1] && colour[1] == colour[2];
  };
  describe_as_pil(image, "BMP",
                  bits > 8                                              ? "RGB"
                  : std::ranges::all_of(io->GetColorPalette(), is_grey) ? "L"
                                                                        : "P");
  return image;
}

StoredImage read_minc(const ReadRequest& request) {
  const auto io = ::itk::MINCImageIO::New();
  keep_ras(*io);
  StoredImage image = read_whole(io, request.path, 0, 1.0 / 8192);
  // MINC's world is RAS, which ITK passes on as if it were LPS.
  image.affine = swap_lps_and_ras(image.affine, image.spatial_rank);
  return image;
}

StoredImage read_vtk(const ReadRequest& request) {
  const bool is_text =
      read_file(request.path, 512).text().find("\nASCII") != std::string_view::npos;
  if (is_text)
    fail(ErrorKind::kUnsupported,
         "VTK as text is not supported, since ITK does not notice missing numbers");
  return read_whole(::itk::VTKImageIO::New(), request.path, 0);
}

StoredImage read_gipl(const ReadRequest& request) {
  return read_whole(::itk::GiplImageIO::New(), request.path, 256);
}

StoredImage read_mrc(const ReadRequest& request) {
  return read_whole(::itk::MRCImageIO::New(), request.path, 1024);
}

}  // namespace voxaug::detail::itk_io
