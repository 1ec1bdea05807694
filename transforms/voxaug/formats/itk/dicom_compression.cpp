#include "voxaug/formats/itk/dicom_pixels.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "voxaug/formats/byte_reader.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kRunLengthSyntax = "1.2.840.10008.1.2.5";
constexpr std::size_t kBestRunLengthRatio = 64;

constexpr std::string_view kJpegStart = "\xFF\xD8";
constexpr std::string_view kJpeg2000Start = "\xFF\x4F\xFF\x51";
constexpr std::string_view kJp2Start = "\0\0\0\x0CjP"sv;
/// The end of every kind of JPEG.
constexpr std::string_view kEnd = "\xFF\xD9";

/// What a stream says of itself.
struct StreamHeader {
  std::uint64_t columns = 0;
  std::uint64_t rows = 0;
  std::uint64_t samples = 0;
  std::uint64_t precision = 0;
};

ByteReader reader_of(std::string_view stream, bool big_endian = true) {
  return ByteReader(std::as_bytes(std::span(stream)), big_endian);
}

bool starts_frame(std::string_view stream) {
  return stream.starts_with(kJpegStart) || stream.starts_with(kJpeg2000Start) ||
         stream.starts_with(kJp2Start);
}

/// Whether libjpeg knows the version of JFIF, or Adobe's colour transform, that a segment names.
bool is_known_extension(std::string_view segment) {
  if (segment.starts_with("JFIF\0"sv) && segment.size() > 5) return segment[5] == 1;
  return !segment.starts_with("Adobe") || segment.size() < 12 || segment[11] == 0 ||
         segment[11] == 1;
}

/// Walks all the segments before the scan, since GDCM aborts if libjpeg so much as warns of one.
StreamHeader jpeg_header(ByteReader reader) {
  constexpr std::uint64_t kScan = 0xDA;
  StreamHeader header;
  while (reader.number(1) == 0xFF) {
    std::uint64_t marker = 0xFF;
    while (marker == 0xFF) marker = reader.number(1);
    if (marker == kScan) return header;
    const bool has_segment = marker >= 0xC0 && (marker < 0xD0 || marker > kScan);
    if (!has_segment) break;
    ByteReader segment(reader.take(reader.number(2) - 2), true);
    if (!is_known_extension(as_text(segment.rest()))) break;
    // The markers from C0 to CF start a frame, but for three. That of JPEG-LS is F7.
    const bool is_table = marker == 0xC4 || marker == 0xC8 || marker == 0xCC;
    if (marker != 0xF7 && (marker >> 4U != 0xC || is_table)) continue;
    header.precision = segment.number(1);
    header.rows = segment.number(2);
    header.columns = segment.number(2);
    header.samples = segment.number(1);
  }
  fail(ErrorKind::kFile, "the header of a JPEG frame is damaged");
}

StreamHeader jpeg2000_header(const ByteReader& reader) {
  const auto field = [&](std::size_t offset, std::size_t size) {
    return reader.ahead(offset).number(size);
  };
  const StreamHeader header{.columns = field(8, 4) - field(16, 4),
                            .rows = field(12, 4) - field(20, 4),
                            .samples = field(40, 2),
                            .precision = (field(42, 1) & 0x7FU) + 1};
  for (std::size_t k = 0; k < header.samples; ++k) {
    if (field(42 + (3 * k), 1) != field(42, 1) || field(43 + (3 * k), 2) != 0x0101) {
      fail(ErrorKind::kUnsupported,
           "JPEG 2000 samples that are subsampled or differ in depth are not supported");
    }
  }
  return header;
}

StreamHeader header_of(std::string_view stream) {
  if (stream.starts_with(kJpegStart))
    return jpeg_header(reader_of(stream).ahead(kJpegStart.size()));
  return jpeg2000_header(
      reader_of(stream).ahead(std::min(stream.find(kJpeg2000Start), stream.size())));
}

void check_jpeg(std::string_view stream, const PixelFormat& format) {
  // Padding may follow the end.
  const std::size_t end = stream.rfind(kEnd);
  if (end == std::string_view::npos ||
      stream.find_first_not_of("\0\xFF"sv, end + 3) != std::string_view::npos) {
    fail(ErrorKind::kFile, "cut short: a compressed frame has no end");
  }
  const StreamHeader header = header_of(stream);
  const bool fits = header.precision >= 2 &&
                    std::cmp_equal(std::max<std::uint64_t>(std::bit_ceil(header.precision), 8),
                                   format.bits_allocated);
  if (!fits || std::cmp_not_equal(header.columns, format.columns) ||
      std::cmp_not_equal(header.rows, format.rows) ||
      std::cmp_not_equal(header.samples, format.samples)) {
    fail(ErrorKind::kFile, "the header claims ", format.columns, " x ", format.rows, " pixels of ",
         format.samples, " x ", format.bits_allocated, " bits, but a compressed frame has ",
         header.columns, " x ", header.rows, " of ", header.samples, " x ", header.precision);
  }
}

/// Unpacks runs into every `stride`th byte of `out`.
void unpack_runs(ByteReader runs, std::span<std::byte> out, std::size_t stride) {
  constexpr std::uint64_t kNothing = 128;
  for (std::size_t at = 0; at < out.size();) {
    const std::uint64_t code = runs.number(1);
    if (code == kNothing) continue;
    const bool repeats = code > kNothing;
    const std::size_t count = repeats ? 257 - code : code + 1;
    const std::span<const std::byte> values = runs.take(repeats ? 1 : count);
    for (std::size_t k = 0; k < count && at < out.size(); ++k, at += stride)
      out[at] = values[repeats ? 0 : k];
  }
  if (runs.rest().size() > 1) fail(ErrorKind::kFile, "damaged: a frame has more runs than pixels");
}

/// A segment holds one byte of one sample of each pixel, the highest byte first.
void decode_run_lengths(std::string_view stream, const PixelFormat& format,
                        std::span<std::byte> out) {
  const ByteReader frame = reader_of(stream, false);
  const std::size_t width = format.bits_allocated / 8;
  const std::size_t count = width * format.samples;
  if (ByteReader(frame).number(4) != count)
    fail(ErrorKind::kFile, "damaged: a frame should have ", count, " segments of runs");
  const auto start = [&](std::size_t k) {
    return k < count ? frame.ahead(4 + (4 * k)).number(4) : stream.size();
  };
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t byte =
        std::endian::native == std::endian::big ? k % width : width - 1 - (k % width);
    unpack_runs(ByteReader(frame.ahead(start(k)).take(start(k + 1) - start(k))),
                out.subspan(k - (k % width) + byte), count);
  }
}

}  // namespace

std::vector<std::string> compressed_frames(const DataSet& tags, const PixelFormat& format,
                                           std::size_t count) {
  const std::string_view syntax = tags.text(Tag::kTransferSyntax);
  const auto fragments = std::span(tags.pixels()->fragments).subspan(1);
  std::vector<std::string> streams;
  for (const std::span<const std::byte> fragment : fragments) {
    const bool is_next = fragments.size() == count || starts_frame(as_text(fragment));
    if (streams.empty() || (count > 1 && is_next)) streams.emplace_back();
    streams.back().append(as_text(fragment));
  }
  const bool is_known =
      syntax == kRunLengthSyntax || streams.empty() || starts_frame(streams.front());
  if (!is_known || format.bits_allocated == 1)
    fail(ErrorKind::kUnsupported,
         "the pixels are damaged, or their transfer syntax is not supported: ", syntax);
  if (streams.size() != count)
    fail(ErrorKind::kFile, "the header claims ", count, " frames, but the file holds ",
         streams.size());
  for (const std::string& stream : streams) {
    if (syntax != kRunLengthSyntax) {
      check_jpeg(stream, format);
    } else if (stream.size() * kBestRunLengthRatio < format.frame_size()) {
      fail(ErrorKind::kFile, "cut short: ", stream.size(), " bytes of runs cannot hold a frame of ",
           format.frame_size());
    }
  }
  return streams;
}

void decompress_frame(std::string_view stream, const DataSet& tags, const PixelFormat& format,
                      std::span<std::byte> out) {
  const std::string_view syntax = tags.text(Tag::kTransferSyntax);
  if (syntax == kRunLengthSyntax) {
    decode_run_lengths(stream, format, out);
  } else {
    decode_jpeg(stream, syntax, format, static_cast<int>(header_of(stream).precision), out);
  }
}

}  // namespace voxaug::detail::itk_io::dicom
