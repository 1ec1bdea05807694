// ITK's reader of BMP takes three times as long as PIL's, mixes up the channels of 32 bits, and
// does not notice a file that is cut short.

#include <algorithm>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/pictures/pictures.h"

namespace voxaug::detail {
namespace {

/// PIL takes a palette that only counts up in grey for none.
bool is_grey_ramp(ByteReader palette, std::uint64_t colours) {
  for (std::uint64_t k = 0; k < colours; ++k) {
    if ((palette.number(4) & 0xFF'FFFFU) != (colours == 2 ? 0xFF * k : k) * 0x01'0101) return false;
  }
  return true;
}

/// Indices lie side by side, the highest bits first, and colours begin with blue.
void unpack_bmp_row(const std::byte* from, unsigned bits, std::size_t samples,
                    std::span<std::byte> row) {
  if (bits == 8) {
    std::copy_n(from, row.size(), row.begin());
  } else if (bits < 8) {
    for (std::size_t x = 0; x < row.size(); ++x)
      row[x] = (from[x * bits / 8] << (x * bits % 8)) >> (8 - bits);
  } else {
    for (std::byte* to = row.data(); to != row.data() + row.size();
         to += samples, from += bits / 8) {
      std::tie(to[0], to[1], to[2]) = std::tuple(from[2], from[1], from[0]);
      if (samples == 4) to[3] = from[3];
    }
  }
}

}  // namespace

StoredImage read_bmp(const Bytes& contents, const ReadOptions& options) {
  constexpr std::uint64_t kMasked = 3;
  const ByteReader file(contents.view);
  const auto field = [&](std::size_t at, std::size_t size = 4) {
    return file.ahead(at).number(size);
  };
  const std::uint64_t bits = field(28, 2);
  const bool is_masked = field(30) == kMasked && bits == 32 && field(54) == 0xFF'0000 &&
                         field(58) == 0xFF00 && field(62) == 0xFF;
  const bool as_itk = options.reader == ImageReader::kItk;
  const bool is_usual =
      bits == 24 || (!as_itk && (bits == 1 || bits == 4 || bits == 8 || bits == 32));
  if (field(14) < 40 || (field(30) != 0 && !is_masked) || !is_usual) {
    fail(ErrorKind::kUnsupported, "a BMP of ", bits, " bits with the compression ", field(30),
         " is not supported", as_itk ? " with ITKReader" : "");
  }
  const bool has_alpha = is_masked && field(14) >= 56 && field(66) == 0xFF00'0000;
  const int samples = bits <= 8 ? 1 : has_alpha ? 4 : 3;
  // The rows run upwards, unless the height is negative.
  const std::int64_t height = static_cast<std::int32_t>(field(22));
  const Dims shape{static_cast<std::int32_t>(field(18)), std::abs(height)};
  const std::size_t size = bytes_claimed(shape, DType::kUInt8, samples);
  const std::size_t pitch = ((shape[0] * bits) + 31) / 32 * 4;
  const std::uint64_t colours = bits > 8 ? 0 : field(46) != 0 ? field(46) : 1U << bits;
  const bool is_grey = is_grey_ramp(file.ahead(14 + field(14)), colours);
  const std::span<const std::byte> rows =
      file.ahead(std::max(field(10), 14 + field(14) + (4 * colours))).take(pitch * shape[1]);

  const Bytes pixels = Bytes::allocate(size);
  for (std::int64_t y = 0, length = shape[0] * samples; y < shape[1]; ++y)
    unpack_bmp_row(&rows[(height < 0 ? y : height - 1 - y) * pitch], bits, samples,
                   pixels.view.subspan(y * length, length));
  const bool is_binary = is_grey && colours == 2 && bits == 1;
  StoredImage image{
      .voxels = as_voxels(pixels, is_binary ? DType::kBool : DType::kUInt8, shape, samples),
      .spatial_rank = 2};
  if (as_itk) {
    describe_as_itk(image, 1, 1);
  } else {
    describe_as_pil(image, "BMP",
                    has_alpha   ? "RGBA"
                    : bits > 8  ? "RGB"
                    : is_binary ? "1"
                    : is_grey   ? "L"
                                : "P");
  }
  return image;
}

}  // namespace voxaug::detail
