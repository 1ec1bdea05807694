#include <png.h>

#include <array>
#include <bit>
#include <csetjmp>

#include "voxaug/formats/file.h"
#include "voxaug/formats/pictures/pictures.h"

namespace voxaug::detail {
namespace {

/// Indexed x, y and channel.
Tensor png_pixels(Tensor voxels) {
  const Dims given = voxels.shape();
  if (voxels.rank() == 4 && given[2] == 1) voxels = voxels.select(2, 0);
  if (voxels.rank() == 2) voxels = voxels.unsqueeze(2);
  require(voxels.rank() == 3 && voxels.shape()[2] <= 4 && voxels.size() > 0,
          "PNG holds one slice of 1 to 4 channels, got the shape ", given);
  const DType dtype = stored_dtype(voxels.dtype());
  require(dtype == DType::kUInt8 || dtype == DType::kUInt16, "PNG holds uint8 or uint16, got ",
          voxels.dtype());
  return voxels;
}

/// libpng jumps back here on an error, so this holds nothing to destroy.
bool encode_png(png_structp png, png_infop info, const Tensor& pixels, const Bytes& rows,
                std::string& out) {
  static constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                           PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  if (info == nullptr || setjmp(png_jmpbuf(png)) != 0) return false;  // NOLINT(*-longjmp)
  const auto append = [](png_structp self, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(reinterpret_cast<char*>(bytes), count);
  };
  const Dims& shape = pixels.shape();
  png_set_write_fn(png, &out, append, [](png_structp) {});
  png_set_compression_level(png, 1);
  png_set_IHDR(png, info, shape[0], shape[1], 8 * size_of(pixels.dtype()),
               kColourTypes[shape[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  for (std::size_t at = 0; at < rows.view.size(); at += rows.view.size() / shape[1])
    png_write_row(png, reinterpret_cast<png_bytep>(&rows.view[at]));
  png_write_end(png, nullptr);
  return true;
}

}  // namespace

void write_png(const std::filesystem::path& path, const Tensor& voxels, const Affine& /*affine*/) {
  const Tensor pixels = png_pixels(voxels);
  const Bytes rows = in_fortran_order(pixels.permute({2, 0, 1}));
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  std::string contents;
  const bool is_encoded = encode_png(png, info, pixels, rows, contents);
  png_destroy_write_struct(&png, &info);
  if (!is_encoded) fail(ErrorKind::kFile, "libpng cannot encode the shape ", voxels.shape());
  write_file(path, {std::as_bytes(std::span(contents))});
}

}  // namespace voxaug::detail
