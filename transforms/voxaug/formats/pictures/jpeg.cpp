#include <cstdio>  // libjpeg's header needs it first.

#include <jerror.h>
#include <jpeglib.h>

#include <array>
#include <csetjmp>

#include "voxaug/formats/pictures/pictures.h"

namespace voxaug::detail {
namespace {

class JpegDecoder : public jpeg_decompress_struct {
 public:
  JpegDecoder() : jpeg_decompress_struct{} {
    err = jpeg_std_error(&errors_);
    errors_.error_exit = give_up;
    errors_.emit_message = judge;
    client_data = this;
    attempt([this] { jpeg_create_decompress(this); });
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(this); }

  /// Makes calls that may fail. libjpeg then jumps back here, so they must hold nothing to destroy.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(back_) == 0) return calls();  // NOLINT(modernize-avoid-setjmp-longjmp)
    std::array<char, JMSG_LENGTH_MAX> cause{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(this), cause.data());
    const bool is_valid =
        errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED;
    if (is_valid) fail(ErrorKind::kUnsupported, std::string_view(cause.data()));
    fail(ErrorKind::kFile, "cut short or damaged: ", std::string_view(cause.data()));
  }

  bool has_stray_bytes = false;

 private:
  static void give_up(j_common_ptr common) {
    std::longjmp(static_cast<JpegDecoder*>(common->client_data)->back_, 1);  // NOLINT(*-longjmp)
  }

  /// libjpeg paints grey where data is missing, and only warns.
  static void judge(j_common_ptr common, int level) {
    const int code = common->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA) {
      static_cast<JpegDecoder*>(common->client_data)->has_stray_bytes = true;
    } else if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
               code != JWRN_NOT_SEQUENTIAL) {
      give_up(common);
    }
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf back_{};
};

double jpeg_spacing(const JpegDecoder& jpeg, int density) {
  if (jpeg.X_density == 0 || jpeg.Y_density == 0) return 1;
  return jpeg.density_unit == 1 ? 25.4 / density : jpeg.density_unit == 2 ? 10.0 / density : 1;
}

}  // namespace

StoredImage read_jpeg(const Bytes& contents, const ReadOptions& options) {
  constexpr std::int64_t kMostPixelsInByte = 512;  // A block of 8 x 8 takes a bit at least.
  JpegDecoder jpeg;
  jpeg.attempt([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const JOCTET*>(contents.view.data()),
                 contents.view.size());
    jpeg_read_header(&jpeg, TRUE);
  });
  const Dims shape{jpeg.image_width, jpeg.image_height};
  if (shape.product() > std::ssize(contents.view) * kMostPixelsInByte)
    fail(ErrorKind::kFile, "cut short: ", contents.view.size(), " bytes cannot hold the shape ",
         shape);
  const int samples = jpeg.num_components;
  const bool is_cmyk = jpeg.out_color_space == JCS_CMYK;
  const bool as_itk = options.reader == ImageReader::kItk;
  // ITK has a libjpeg of its own, which upsamples colours in another way.
  if (as_itk && (is_cmyk || jpeg.max_h_samp_factor * jpeg.max_v_samp_factor > 1) && samples > 1)
    fail(ErrorKind::kUnsupported, "CMYK and subsampled colours are not supported with ITKReader");

  const Bytes pixels = Bytes::allocate(shape.product() * samples);
  jpeg.attempt([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      auto* row =
          reinterpret_cast<JSAMPROW>(&pixels.view[jpeg.output_scanline * shape[0] * samples]);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_decompress(&jpeg);
  });
  // Adobe stores the inks inverted, and PIL takes every such file for Adobe's.
  for (std::byte& ink : pixels.view.first(is_cmyk ? pixels.view.size() : 0)) ink = ~ink;

  StoredImage image{.voxels = as_voxels(pixels, DType::kUInt8, shape, samples), .spatial_rank = 2};
  if (jpeg.has_stray_bytes)
    image.warnings.emplace_back("it has stray bytes between its parts, and may be damaged");
  if (as_itk) {
    describe_as_itk(image, jpeg_spacing(jpeg, jpeg.X_density), jpeg_spacing(jpeg, jpeg.Y_density));
  } else {
    describe_as_pil(image, "JPEG", is_cmyk ? "CMYK" : samples == 1 ? "L" : "RGB");
  }
  return image;
}

}  // namespace voxaug::detail
