#include "voxaug/formats/pictures/tiff_page.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "voxaug/formats/gzip.h"

namespace voxaug::detail {
namespace {

constexpr std::size_t kLongestTiffRow = 1 << 26;

/// Number `k` of a row that is packed to `bits` each, the highest bit first.
std::uint16_t unpacked(const std::byte* row, std::size_t k, unsigned bits) {
  unsigned value = 0;
  for (std::size_t bit = k * bits; bit < (k + 1) * bits; ++bit)
    value = (value << 1U) | ((std::to_integer<unsigned>(row[bit / 8]) >> (7 - (bit % 8))) & 1U);
  return value;
}

}  // namespace

TiffLayout TiffLayout::of(const TiffFile& tiff) {
  using Short = std::uint16_t;
  return {.width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
          .height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0),
          .samples = tiff.field<Short>(TIFFTAG_SAMPLESPERPIXEL, 1),
          .bits = tiff.field<Short>(TIFFTAG_BITSPERSAMPLE, 1),
          .sample_format = tiff.field<Short>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
          .photometric = tiff.field<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
          .orientation = tiff.field<Short>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)};
}

DType TiffLayout::dtype() const {
  using enum DType;
  if (orientation != ORIENTATION_TOPLEFT && orientation != ORIENTATION_BOTLEFT)
    fail(ErrorKind::kUnsupported, "the TIFF orientation ", orientation, " is not supported");
  const auto choices =
      sample_format == SAMPLEFORMAT_UINT     ? std::vector{kUInt8, kUInt16, kUInt32, kUInt64}
      : sample_format == SAMPLEFORMAT_INT    ? std::vector{kInt8, kInt16, kInt32, kInt64}
      : sample_format == SAMPLEFORMAT_IEEEFP ? std::vector{kFloat16, kFloat32, kFloat64}
                                             : std::vector<DType>();
  const bool is_plain = photometric == PHOTOMETRIC_YCBCR ? samples == 3 && bits == 8
                                                         : photometric <= PHOTOMETRIC_ITULAB;
  const bool may_pack = sample_format == SAMPLEFORMAT_UINT && bits > 0 && bits < 16;
  for (const DType dtype : choices) {
    if (is_plain && (bits == 8 * size_of(dtype) || (may_pack && bits < 8 * size_of(dtype))))
      return dtype;
  }
  fail(ErrorKind::kUnsupported, "TIFF pixels of ", samples, " x ", bits,
       " bits, with sample format ", sample_format, " and photometric interpretation ", photometric,
       ", are not supported");
}

TiffPage::TiffPage(TiffFile& tiff)
    : tiff_(&tiff),
      layout_(TiffLayout::of(tiff)),
      compression_(tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)),
      is_tiled_(TIFFIsTiled(tiff.handle()) != 0),
      planes_(tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE
                  ? layout_.samples
                  : 1),
      chunk_width_(is_tiled_ ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH, 0) : layout_.width),
      chunk_height_(is_tiled_ ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH, 0)
                              : std::min<std::int64_t>(tiff.field(TIFFTAG_ROWSPERSTRIP, ~0U),
                                                       layout_.height)) {
  TIFF* const handle = tiff.handle();
  if (TIFFIsCODECConfigured(compression_) == 0)
    fail(ErrorKind::kUnsupported, "this libtiff lacks the compression ", compression_);
  if (layout_.photometric == PHOTOMETRIC_YCBCR) {
    needs_conversion_ = compression_ != COMPRESSION_JPEG || planes_ > 1;
    if (!needs_conversion_) TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  row_size_ = is_tiled_ ? TIFFTileRowSize64(handle) : TIFFScanlineSize64(handle);
  chunk_size_ = is_tiled_ ? TIFFTileSize64(handle) : TIFFStripSize64(handle);
  count_ = is_tiled_ ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
  tiff.check(row_size_ > 0 && chunk_size_ > 0 && count_ > 0);
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) != 1)
    fail(ErrorKind::kUnsupported, "a TIFF page with a depth of its own is not supported");
  if (row_size_ > kLongestTiffRow)
    fail(ErrorKind::kFile, "the header claims rows of ", row_size_, " bytes");
}

std::int64_t TiffPage::rows_of(std::uint32_t k) const {
  return is_tiled_
             ? chunk_height_
             : std::min(chunk_height_, layout_.height - (k % (count_ / planes_) * chunk_height_));
}

void TiffPage::read_chunk(std::uint32_t k, std::span<std::byte> out) {
  TIFF* const handle = tiff_->handle();
  // libtiff reads raw pixels whatever their count says.
  if (const std::uint64_t held = TIFFGetStrileByteCount(handle, k);
      held == 0 || (compression_ == COMPRESSION_NONE && !needs_conversion_ && held < out.size())) {
    fail(ErrorKind::kFile, "cut short: a strip or tile of ", held, " bytes cannot hold ",
         out.size(), " bytes of pixels");
  }
  tiff_->is_decoding = true;
  const tmsize_t count = (is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
      handle, k, out.data(), std::ssize(out));
  tiff_->is_decoding = false;
  tiff_->check(needs_conversion_ ? count > 0 : count == std::ssize(out));
}

/// libtiff stops when it has enough, and so may not reach the checksum.
bool TiffPage::inflate_chunk(std::uint32_t k, std::span<std::byte> out) {
  TIFF* const handle = tiff_->handle();
  const Bytes packed =
      Bytes::allocate(std::min<std::uint64_t>(TIFFGetStrileByteCount(handle, k), tiff_->size()));
  const auto size = std::ssize(packed.view);
  tiff_->check((is_tiled_ ? TIFFReadRawTile : TIFFReadRawStrip)(handle, k, packed.view.data(),
                                                                size) == size);
  if (tiff_->field<std::uint16_t>(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB)
    TIFFReverseBits(reinterpret_cast<std::uint8_t*>(packed.view.data()), size);
  const Inflated plain = inflate_claimed(packed.view, Framing::kZlib, out.size());
  if (plain.held < out.size())
    fail(ErrorKind::kFile, "cut short: a strip or tile holds ", plain.held, " of ", out.size(),
         " bytes");
  if (tiff_->field<std::uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE) != PREDICTOR_NONE) {
    read_chunk(k, out);
  } else {
    std::ranges::copy(plain.bytes.view, out.begin());
    if (TIFFIsByteSwapped(handle) != 0 && layout_.bits % 8 == 0)
      swap_byte_order(out, layout_.bits / 8);
  }
  return plain.is_verified;
}

void TiffPage::prove() {
  std::size_t rows = std::max<std::size_t>((1 << 20) / row_size_, 1);
  for (std::uint32_t k = 0; k < count_; ++k) {
    for (const std::size_t all = rows_of(k);; rows *= 4) {
      read_chunk(k, Bytes::allocate(std::min(rows, all) * row_size_).view);
      if (rows >= all) break;
    }
  }
}

void TiffPage::scatter(std::uint32_t k, std::span<const std::byte> chunk,
                       std::span<std::byte> out) const {
  const std::int64_t across = (layout_.width + chunk_width_ - 1) / chunk_width_;
  const std::int64_t in_plane = k % (count_ / planes_);
  const std::int64_t left = in_plane % across * chunk_width_;
  const std::int64_t top = in_plane / across * chunk_height_;
  const std::size_t width = layout_.bits <= 8 ? 1 : std::max(layout_.bits / 8, 2);
  const std::size_t count =
      std::min(chunk_width_, layout_.width - left) * layout_.samples / planes_;
  for (std::int64_t y = top; y < std::min(top + chunk_height_, layout_.height); ++y) {
    const std::byte* from = &chunk[(y - top) * row_size_];
    std::byte* to =
        &out[((((y * layout_.width) + left) * layout_.samples) + (k / (count_ / planes_))) * width];
    if (layout_.bits % 8 != 0) {
      for (std::size_t i = 0; i < count; ++i, to += planes_ * width) {
        const std::uint16_t value = unpacked(from, i, layout_.bits);
        if (width == 1) *to = static_cast<std::byte>(value);
        if (width == 2) std::memcpy(to, &value, width);
      }
    } else if (planes_ == 1) {
      std::memcpy(to, from, count * width);
    } else {
      for (std::size_t i = 0; i < count; ++i)
        std::memcpy(to + (i * planes_ * width), from + (i * width), width);
    }
  }
}

void TiffPage::convert_colours(std::span<std::byte> out) {
  std::vector<std::uint32_t> painted(out.size() / 3);
  tiff_->check(TIFFReadRGBAImageOriented(tiff_->handle(), layout_.width, layout_.height,
                                         painted.data(), layout_.orientation, 1) == 1);
  for (std::size_t k = 0; k < out.size(); ++k)
    out[k] = static_cast<std::byte>(painted[k / 3] >> (8 * (k % 3)));
}

bool TiffPage::decode(std::span<std::byte> out) {
  const bool is_deflated =
      compression_ == COMPRESSION_ADOBE_DEFLATE || compression_ == COMPRESSION_DEFLATE;
  const bool is_in_place = !is_tiled_ && planes_ == 1 && layout_.bits % 8 == 0;
  const Bytes scratch = Bytes::allocate(is_in_place ? 0 : chunk_size_);
  bool is_verified = true;
  if (needs_conversion_) convert_colours(out);
  for (std::uint32_t k = 0; k < count_ && !needs_conversion_; ++k) {
    const auto chunk =
        (is_in_place ? out.subspan(k * chunk_size_) : scratch.view).first(rows_of(k) * row_size_);
    if (!is_deflated) read_chunk(k, chunk);
    if (is_deflated && !inflate_chunk(k, chunk)) is_verified = false;
    if (!is_in_place) scatter(k, chunk, out);
  }
  const std::size_t row = out.size() / layout_.height;
  for (std::int64_t y = 0; layout_.orientation == ORIENTATION_BOTLEFT && y < layout_.height / 2;
       ++y)
    std::ranges::swap_ranges(out.subspan(y * row, row), out.last((y + 1) * row));
  return is_verified;
}

}  // namespace voxaug::detail
