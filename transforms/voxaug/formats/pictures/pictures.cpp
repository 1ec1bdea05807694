#include "voxaug/formats/pictures/pictures.h"

#include "voxaug/formats/file.h"
#include "voxaug/formats/placement.h"

namespace voxaug::detail {

StoredImage read_picture(const ReadRequest& request) {
  const Bytes contents = read_file(request.path);
  const std::string_view start = contents.text();
  if (start.starts_with("\x89PNG")) return read_png(contents, request.options);
  if (start.starts_with("\xFF\xD8")) return read_jpeg(contents, request.options);
  if (start.starts_with("BM")) return read_bmp(contents, request.options);
  for (const auto& [signature, name] :
       {std::pair{"GIF8", "GIF"}, {"RIFF", "WebP"}, {"II*", "TIFF"}, {"MM", "TIFF"}}) {
    if (start.starts_with(signature))
      fail(ErrorKind::kUnsupported, "despite its name, it is a ", name, " file");
  }
  fail(ErrorKind::kFile, "cut short, or not a PNG, JPEG or BMP file");
}

void describe_as_pil(StoredImage& image, const char* format, const char* mode) {
  const Dims& shape = image.voxels.shape();
  image.reader = ImageReader::kPil;
  image.affine = {};
  image.header = {{"format", format}, {"mode", mode}, {"width", shape[0]}, {"height", shape[1]}};
}

void describe_as_itk(StoredImage& image, double x_spacing, double y_spacing, double z_spacing) {
  image.reader = ImageReader::kItk;
  image.affine = {};
  image.affine(0, 0) = -x_spacing;
  image.affine(1, 1) = -y_spacing;
  image.affine(2, 2) = z_spacing;
  check_placement(image.affine);
}

#ifdef VOXAUG_PICTURES

bool built_with_pictures() { return true; }

#else

bool built_with_pictures() { return false; }

[[noreturn]] static void refuse_pictures() {
  fail(ErrorKind::kUnsupported,
       "PNG, JPEG and TIFF need libraries that this build lacks. Install them (on Debian or "
       "Ubuntu: ",
       "apt-get install libpng-dev libjpeg-dev libtiff-dev) and build voxaug again");
}

StoredImage read_png(const Bytes&, const ReadOptions&) { refuse_pictures(); }
StoredImage read_jpeg(const Bytes&, const ReadOptions&) { refuse_pictures(); }
StoredImage read_tiff(const ReadRequest&) { refuse_pictures(); }
void write_png(const std::filesystem::path&, const Tensor&, const Affine&) { refuse_pictures(); }
void write_tiff(const std::filesystem::path&, const Tensor&, const Affine&) { refuse_pictures(); }

#endif

}  // namespace voxaug::detail
