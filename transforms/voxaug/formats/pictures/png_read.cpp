#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>

#include "voxaug/formats/gzip.h"
#include "voxaug/formats/pictures/pictures.h"
#include "voxaug/formats/pictures/png_rows.h"

namespace voxaug::detail {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::span<const std::byte> file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, ignore)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) fail(ErrorKind::kMemory, "cannot allocate memory for libpng");
    png_set_read_fn(png_, this, read);
    png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    // Text and colour profiles would be inflated and kept, up to gigabytes of them.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<png_const_bytep>("zTXt\0iTXt\0iCCP"), 3);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  png_structp png() const { return png_; }
  png_infop info() const { return info_; }

  /// Makes calls that may fail. libpng then jumps back here, so they must hold nothing to destroy.
  template <class Calls>
  void attempt(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png_)) != 0) fail(ErrorKind::kFile, "cut short or damaged: ", cause_);
    calls();
  }

  Bytes read_rows(std::size_t row_size, std::size_t count) {
    Bytes pixels = Bytes::allocate(row_size * count);
    std::vector<png_bytep> rows(count);
    for (std::size_t y = 0; y < count; ++y)
      rows[y] = reinterpret_cast<png_bytep>(&pixels.view[y * row_size]);
    attempt([&] {
      png_read_image(png_, rows.data());
      png_read_end(png_, nullptr);
    });
    return pixels;
  }

 private:
  static void give_up(png_structp png, const char* cause) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->cause_ = cause;
    png_longjmp(png, 1);
  }

  /// What libpng warns of, such as a colour profile, does not bear on the pixels.
  static void ignore(png_structp /*png*/, const char* /*warning*/) {}

  static void read(png_structp png, png_bytep out, std::size_t count) {
    std::span<const std::byte>& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it ends too soon");
    std::ranges::copy(rest.first(count), reinterpret_cast<std::byte*>(out));
    rest = rest.subspan(count);
  }

  std::span<const std::byte> rest_;
  std::string cause_;
  png_structp png_;
  png_infop info_;
};

const char* pil_mode(int colour_type, int bits) {
  switch (colour_type) {
    case PNG_COLOR_TYPE_PALETTE: return "P";
    case PNG_COLOR_TYPE_GRAY_ALPHA: return "LA";
    case PNG_COLOR_TYPE_RGB: return "RGB";
    case PNG_COLOR_TYPE_RGB_ALPHA: return "RGBA";
    default: return bits == 1 ? "1" : bits == 16 ? "I;16" : "L";
  }
}

}  // namespace

StoredImage read_png(const Bytes& contents, const ReadOptions& options) {
  PngDecoder decoder(contents.view);
  png_struct* const png = decoder.png();
  png_info* const info = decoder.info();
  decoder.attempt([&] { png_read_info(png, info); });
  const Dims shape{png_get_image_width(png, info), png_get_image_height(png, info)};
  const std::size_t stored_row_size = png_get_rowbytes(png, info);
  if (stored_row_size * shape[1] > contents.view.size() * kBestDeflateRatio) {
    fail(ErrorKind::kFile, "cut short: ", contents.view.size(), " bytes cannot hold the shape ",
         shape);
  }

  const int colour_type = png_get_color_type(png, info);
  const int bits = png_get_bit_depth(png, info);
  const bool as_itk = options.reader == ImageReader::kItk;
  const bool is_binary = !as_itk && bits == 1 && colour_type == PNG_COLOR_TYPE_GRAY;
  decoder.attempt([&] {
    if (as_itk) {
      png_set_expand(png);  // Palettes become colours, and transparency a channel.
    } else if (is_binary || colour_type == PNG_COLOR_TYPE_PALETTE) {
      png_set_packing(png);
    } else if (bits < 8) {
      png_set_expand_gray_1_2_4_to_8(png);
    }
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    png_set_benign_errors(png, 0);  // Among them are a wrong checksum and too many pixels.
  });

  const std::size_t row_size = png_get_rowbytes(png, info);
  const bool is_plain = bits >= 8 && row_size == stored_row_size &&
                        png_get_interlace_type(png, info) == PNG_INTERLACE_NONE;
  const Bytes pixels = is_plain ? decode_png_rows(contents.view, row_size, shape[1],
                                                  static_cast<int>(row_size / shape[0]))
                                : decoder.read_rows(row_size, shape[1]);
  if (bits == 16 && std::endian::native == std::endian::little) swap_byte_order(pixels.view, 2);

  const DType dtype = bits == 16 ? DType::kUInt16 : is_binary ? DType::kBool : DType::kUInt8;
  StoredImage image{.voxels = as_voxels(pixels, dtype, shape, png_get_channels(png, info)),
                    .spatial_rank = 2};
  if (as_itk) {
    int unit = 0;
    std::array spacing{1.0, 1.0};
    png_get_sCAL(png, info, &unit, spacing.data(), &spacing[1]);
    describe_as_itk(image, spacing[0], spacing[1]);
  } else {
    describe_as_pil(image, "PNG", pil_mode(colour_type, bits));
  }
  return image;
}

}  // namespace voxaug::detail
