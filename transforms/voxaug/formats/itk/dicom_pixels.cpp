#include "voxaug/formats/itk/dicom_pixels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace voxaug::detail::itk_io::dicom {
namespace {

constexpr std::array<std::string_view, 3> kGreyKinds{"MONOCHROME2", "MONOCHROME1", "PALETTE COLOR"};
/// JPEG 2000 turns the last two into RGB itself.
constexpr std::array<std::string_view, 5> kColourKinds{"RGB", "YBR_FULL", "YBR_FULL_422", "YBR_RCT",
                                                       "YBR_ICT"};

int integer(const DataSet& tags, Tag tag, std::string_view name, int usual, int least, int most) {
  const double value = tags.number(tag).value_or(usual);
  if (value < least || value > most)
    fail(ErrorKind::kFile, "damaged: the header gives ", name, " as ", value);
  return static_cast<int>(value);
}

DType dtype_of(const PixelFormat& format, Tag pixels) {
  const int bits = format.bits_allocated;
  if (pixels == Tag::kFloatPixels && bits == 32) return DType::kFloat32;
  if (pixels == Tag::kDoublePixels && bits == 64) return DType::kFloat64;
  if (pixels == Tag::kPixels) {
    if (bits == 1) return DType::kUInt8;
    if (bits == 8) return format.is_signed ? DType::kInt8 : DType::kUInt8;
    if (bits == 16) return format.is_signed ? DType::kInt16 : DType::kUInt16;
    if (bits == 32) return format.is_signed ? DType::kInt32 : DType::kUInt32;
  }
  fail(ErrorKind::kUnsupported, "samples of ", bits, " bits are not supported");
}

PixelFormat format_of(const DataSet& tags) {
  constexpr int kLongestSide = 0xFFFF;
  PixelFormat format{
      .columns = integer(tags, Tag::kColumns, "Columns", 0, 1, kLongestSide),
      .rows = integer(tags, Tag::kRows, "Rows", 0, 1, kLongestSide),
      .samples = integer(tags, Tag::kSamples, "SamplesPerPixel", 1, 1, 4),
      .bits_allocated = integer(tags, Tag::kBitsAllocated, "BitsAllocated", 0, 1, 64),
      .is_signed = integer(tags, Tag::kIsSigned, "PixelRepresentation", 0, 0, 1) == 1,
      .photometric = std::string(tags.text(Tag::kPhotometric))};
  const int allocated = format.bits_allocated;
  format.bits_stored = integer(tags, Tag::kBitsStored, "BitsStored", allocated, 1, allocated);
  format.high_bit = integer(tags, Tag::kHighBit, "HighBit", format.bits_stored - 1,
                            format.bits_stored - 1, allocated - 1);
  format.is_planar = format.samples > 1 && tags.number(Tag::kPlanar) == 1;
  format.dtype = dtype_of(format, tags.pixels()->tag);
  if (format.photometric.empty())
    format.photometric = format.samples == 1 ? kGreyKinds[0] : kColourKinds[0];

  const bool is_grey =
      format.samples == 1 && std::ranges::count(kGreyKinds, format.photometric) > 0;
  const bool is_colour = format.samples == 3 && allocated > 1 &&
                         std::ranges::count(kColourKinds, format.photometric) > 0;
  const bool needs_bytes = format.photometric.starts_with("YBR_FULL");
  if ((!is_grey && !is_colour) || (needs_bytes && format.dtype != DType::kUInt8)) {
    fail(ErrorKind::kUnsupported, format.photometric, " pixels of ", format.samples, " x ",
         format.dtype, " are not supported");
  }
  return format;
}

/// Drops the bits that are not the value's, which may hold an overlay, and extends its sign.
template <class Word>
void keep_stored_bits(std::span<std::byte> frame, const PixelFormat& format, bool inverts) {
  const auto shift = static_cast<unsigned>(format.high_bit + 1 - format.bits_stored);
  const auto mask =
      static_cast<Word>((std::uint64_t{1} << static_cast<unsigned>(format.bits_stored)) - 1);
  const Word inversion = inverts ? mask : 0;
  const Word sign = format.is_signed ? (mask / 2) + 1 : 0;
  for (Word& word : std::span(reinterpret_cast<Word*>(frame.data()), frame.size() / sizeof(Word))) {
    const std::uint32_t value = (std::uint32_t{word} >> shift) & mask;
    word = static_cast<Word>((value ^ inversion ^ sign) - sign);
  }
}

}  // namespace

Pixels::Pixels(const DataSet& tags, Shown shown, std::vector<std::string>& warnings)
    : tags_(&tags),
      format_(format_of(tags)),
      frames_(std::max(integer(tags, Tag::kFrames, "NumberOfFrames", 1, 0, 1 << 24), 1)),
      shown_(shown),
      inverts_(shown == Shown::kLowestBlack && format_.photometric == "MONOCHROME1") {
  const Element& pixels = *tags.pixels();
  if (!pixels.fragments.empty()) {
    streams_ = compressed_frames(tags, format_, frames_);
    return;
  }
  const std::size_t needed = ((frames_ * native_bits()) + 7) / 8;
  const std::size_t held = pixels.value.size();
  if (held == needed || held == needed + 1) return;
  const std::string mismatch =
      concat(format_.dtype, " pixels of shape ",
             Dims{format_.columns, format_.rows, static_cast<std::int64_t>(frames_)}, " need ",
             needed, " bytes, but it holds ", held);
  if (held < needed) fail(ErrorKind::kFile, "cut short: ", mismatch);
  warnings.push_back(mismatch);
}

Dims Pixels::shape() const {
  return {has_palette() ? 3 : format_.samples, format_.columns, format_.rows};
}

DType Pixels::dtype() const { return has_palette() ? DType::kUInt8 : format_.dtype; }

std::pair<double, double> Pixels::range() const {
  if (has_palette() || is_floating(dtype())) return range_of(dtype());
  const double count = std::ldexp(1, format_.bits_stored);
  return format_.is_signed ? std::pair(-count / 2, (count / 2) - 1) : std::pair(0.0, count - 1);
}

std::size_t Pixels::native_bits() const {
  const std::size_t samples = format_.sample_count();
  const bool shares_colours = format_.photometric == "YBR_FULL_422";
  return (shares_colours ? (samples + 5) / 6 * 4 : samples) * format_.bits_allocated;
}

void Pixels::copy_native(std::size_t frame, std::span<std::byte> out) const {
  const Element& pixels = *tags_->pixels();
  const std::size_t start = frame * native_bits();
  // In a big-endian file, samples of one byte lie in swapped pairs if their type says so.
  const std::size_t swap =
      pixels.big_endian && pixels.type == "OW" && pixels.value.size() % 2 == 0 ? 1 : 0;
  const auto byte = [&](std::size_t k) { return pixels.value[k ^ swap]; };
  const std::size_t width = size_of(format_.dtype);
  if (format_.bits_allocated == 1) {
    for (std::size_t k = 0; k < out.size(); ++k)
      out[k] = (byte((start + k) / 8) >> ((start + k) % 8)) & std::byte{1};
  } else if (format_.photometric == "YBR_FULL_422") {
    // Two pixels are stored as their two brightnesses, and then the colour that they share.
    for (std::size_t k = 0; k < out.size(); ++k) {
      out[k] = byte((start / 8) + (k / 6 * 4) + (k % 3 == 0 ? k / 3 % 2 : (k % 3) + 1));
    }
  } else if (format_.is_planar || (width == 1 && swap == 1)) {
    const std::size_t samples = format_.is_planar ? format_.samples : 1;
    const std::size_t plane = out.size() / samples;
    for (std::size_t k = 0; k < out.size(); ++k) {
      const std::size_t sample = k / width;
      const std::size_t from =
          (start / 8) + (sample % samples * plane) + (sample / samples * width) + (k % width);
      out[k] = width == 1 ? byte(from) : pixels.value[from];
    }
  } else {
    std::ranges::copy(pixels.value.subspan(start / 8, out.size()), out.begin());
  }
  if (pixels.big_endian != (std::endian::native == std::endian::big))
    swap_byte_order(out, size_of(format_.dtype));
}

Bytes Pixels::decode(std::size_t frame) const {
  Bytes out = Bytes::allocate(format_.frame_size());
  if (streams_.empty()) {
    copy_native(frame, out.view);
  } else {
    decompress_frame(streams_[frame], *tags_, format_, out.view);
  }
  if (!is_floating(format_.dtype) && (inverts_ || format_.bits_stored < format_.bits_allocated)) {
    if (size_of(format_.dtype) == 1) keep_stored_bits<std::uint8_t>(out.view, format_, inverts_);
    if (size_of(format_.dtype) == 2) keep_stored_bits<std::uint16_t>(out.view, format_, inverts_);
    if (size_of(format_.dtype) == 4) keep_stored_bits<std::uint32_t>(out.view, format_, inverts_);
  }
  if (format_.photometric.starts_with("YBR_FULL")) ybr_to_rgb(out.view);
  return has_palette() ? apply_palette(*tags_, out.view, format_.dtype) : out;
}

}  // namespace voxaug::detail::itk_io::dicom
