#include <vector>

#include "voxaug/backend/threads.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/pictures/pictures.h"
#include "voxaug/formats/pictures/tiff_file.h"
#include "voxaug/formats/placement.h"

namespace voxaug::detail {
namespace {

/// Indexed x, y, page and sample.
Tensor tiff_pixels(Tensor voxels, const Affine& affine) {
  const Dims shape = voxels.shape();
  require(shape.size() >= 2 && shape.size() <= 4 && voxels.size() > 0 &&
              (shape.size() < 4 || shape[3] <= 0xFFFF),
          "TIFF holds x, y, pages and channels, got the shape ", shape);
  const bool is_colour = shape.size() == 3 && (shape[2] == 3 || shape[2] == 4) &&
                         voxels.dtype() == DType::kUInt8 && affine.spacing(2) == 1;
  while (voxels.rank() < 4) voxels = voxels.unsqueeze(is_colour ? 2 : voxels.rank());
  return voxels;
}

void describe_page(TIFF* tiff, const Dims& shape, DType dtype, const Affine& affine) {
  const auto set = [tiff](std::uint32_t tag, std::int64_t value) {
    TIFFSetField(tiff, tag, static_cast<std::uint32_t>(value));
  };
  const bool is_colour = shape[3] == 3 || shape[3] == 4;
  set(TIFFTAG_IMAGEWIDTH, shape[0]);
  set(TIFFTAG_IMAGELENGTH, shape[1]);
  set(TIFFTAG_ROWSPERSTRIP, shape[1]);
  set(TIFFTAG_SAMPLESPERPIXEL, shape[3]);
  set(TIFFTAG_BITSPERSAMPLE, 8L * size_of(dtype));
  set(TIFFTAG_SAMPLEFORMAT, is_floating(dtype)          ? SAMPLEFORMAT_IEEEFP
                            : range_of(dtype).first < 0 ? SAMPLEFORMAT_INT
                                                        : SAMPLEFORMAT_UINT);
  set(TIFFTAG_PHOTOMETRIC, is_colour ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  std::vector<std::uint16_t> extras(shape[3] - (is_colour ? 3 : 1));
  if (extras.size() == 1) extras.front() = EXTRASAMPLE_UNASSALPHA;
  if (!extras.empty())
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 10 / affine.spacing(0));
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 10 / affine.spacing(1));
}

}  // namespace

void write_tiff(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine) {
  constexpr std::size_t kNeedsBigTiff = 0xF000'0000;
  require(is_regular(affine), "the affine ", affine, " is singular or not finite");
  const Tensor pixels = tiff_pixels(voxels, affine);
  const Bytes plain = in_fortran_order(pixels.permute({3, 0, 1, 2}));
  std::vector<Bytes> pages(pixels.shape()[2]);
  const std::size_t size = plain.view.size() / pages.size();
  parallel_for(std::ssize(pages), [&](std::int64_t k) {
    pages[k] = zlib_compress(plain.view.subspan(k * size, size));
  });

  const TiffFile tiff(plain.view.size() < kNeedsBigTiff ? "w" : "w8");
  for (const Bytes& page : pages) {
    describe_page(tiff.handle(), pixels.shape(), stored_dtype(pixels.dtype()), affine);
    if (TIFFWriteRawStrip(tiff.handle(), 0, page.view.data(), std::ssize(page.view)) < 0 ||
        TIFFWriteDirectory(tiff.handle()) != 1)
      fail(ErrorKind::kFile, "libtiff cannot encode the shape ", voxels.shape());
  }
  write_file(path, {std::as_bytes(std::span(tiff.written()))});
}

}  // namespace voxaug::detail
