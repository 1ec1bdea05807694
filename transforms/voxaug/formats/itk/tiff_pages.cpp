#include "voxaug/formats/itk/tiff_pages.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "voxaug/formats/gzip.h"
#include "voxaug/formats/itk/byte_reader.h"

namespace voxaug::detail::itk_io {
namespace {

// NOLINTNEXTLINE(performance-enum-size): as wide as in the file.
enum class TiffTag : std::uint16_t {
  kSubfileType = 254,
  kWidth = 256,
  kHeight = 257,
  kBits = 258,
  kCompression = 259,
  kPhotometric = 262,
  kDescription = 270,
  kStripOffsets = 273,
  kOrientation = 274,
  kSamples = 277,
  kRowsPerStrip = 278,
  kStripSizes = 279,
  kPlanar = 284,
  kTileWidth = 322,
  kTileHeight = 323,
  kTileOffsets = 324,
  kTileSizes = 325,
  kSampleFormat = 339,
};

constexpr std::uint64_t kUncompressed = 1, kJpeg = 7, kDeflate = 8, kOldDeflate = 32946;
/// No scheme that ITK reads packs bytes more tightly. LZW comes nearest.
constexpr double kBestRatio = 4096;

class Directory {
 public:
  /// Reads the entries at `cursor`. An offset has `word` bytes.
  Directory(const ByteReader& file, ByteReader& cursor, std::size_t word) {
    static constexpr std::array<std::size_t, 19> kTypeSizes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4,
                                                            8, 4, 8, 4, 0, 0, 8, 8, 8};
    for (std::uint64_t left = cursor.number(word == 4 ? 2 : 8); left > 0; --left) {
      const auto tag = static_cast<TiffTag>(cursor.number(2));
      const std::uint64_t type = cursor.number(2);
      const std::size_t size = type < kTypeSizes.size() ? kTypeSizes[type] : 0;
      const std::uint64_t length =
          size * std::min<std::uint64_t>(cursor.number(word), file.rest().size());
      ByteReader values(cursor.take(word), file.is_big_endian());
      if (length > word) values = file.ahead(values.number(word));
      if (length > 0)
        entries_.emplace(tag, Entry{ByteReader(values.take(length), file.is_big_endian()), size});
    }
  }

  bool has(TiffTag tag) const { return entries_.contains(tag); }

  std::vector<std::uint64_t> numbers(TiffTag tag) const {
    std::vector<std::uint64_t> numbers;
    if (!has(tag)) return numbers;
    for (Entry entry = entries_.at(tag); !entry.values.at_end();)
      numbers.push_back(entry.values.number(entry.size));
    return numbers;
  }

  std::uint64_t number(TiffTag tag, std::uint64_t usual) const {
    return has(tag) ? numbers(tag).front() : usual;
  }

  std::string_view text(TiffTag tag) const {
    return has(tag) ? as_text(entries_.at(tag).values.rest()) : "";
  }

 private:
  struct Entry {
    ByteReader values;
    std::size_t size;
  };

  std::map<TiffTag, Entry> entries_;
};

TiffPage page_of(const Directory& directory) {
  constexpr std::uint64_t kReducedOrMask = 0b101;
  const std::uint64_t samples = directory.number(TiffTag::kSamples, 1);
  return {
      .layout = {.width = directory.number(TiffTag::kWidth, 0),
                 .height = directory.number(TiffTag::kHeight, 0),
                 .bits = directory.number(TiffTag::kBits, 1),
                 .samples = samples,
                 .sample_format = directory.number(TiffTag::kSampleFormat, 1),
                 .photometric = directory.number(TiffTag::kPhotometric, TiffLayout::kBlackIsZero),
                 .orientation = directory.number(TiffTag::kOrientation, 1),
                 .is_planar = samples > 1 && directory.number(TiffTag::kPlanar, 1) == 2,
                 .is_tiled = directory.has(TiffTag::kTileWidth)},
      .is_auxiliary = (directory.number(TiffTag::kSubfileType, 0) & kReducedOrMask) != 0,
      .description = directory.text(TiffTag::kDescription)};
}

/// Checks a strip or tile that should give `needed` bytes, and may be padded to `padded`. False if
/// its checksum lies too far beyond them to be verified.
bool check_chunk(std::span<const std::byte> chunk, double needed, double padded,
                 std::uint64_t compression) {
  auto held = static_cast<double>(chunk.size());
  bool is_verified = true;
  if (compression == kDeflate || compression == kOldDeflate) {
    // libtiff stops when it has enough, before the checksum.
    const Inflated inflated =
        inflate_claimed(chunk, Framing::kZlib, static_cast<std::size_t>(std::min(padded, 0x1p53)));
    held = static_cast<double>(inflated.held);
    is_verified = inflated.is_verified;
  } else if (compression != kUncompressed) {
    held *= kBestRatio;
  }
  if (held < needed)
    fail(ErrorKind::kFile, "cut short: a strip or tile of ", chunk.size(), " bytes cannot hold ",
         needed, " bytes of pixels");
  if (compression == kJpeg && as_text(chunk).rfind("\xFF\xD9") == std::string_view::npos) {
    fail(ErrorKind::kFile, "cut short: a JPEG strip or tile has no end");
  }
  return is_verified;
}

/// The same for a page. The sizes are doubles, which cannot overflow.
bool check_pixels(const ByteReader& file, const Directory& directory, const TiffLayout& layout) {
  const auto real = [](std::uint64_t number) { return static_cast<double>(number); };
  const bool tiled = layout.is_tiled;
  const std::vector<std::uint64_t> offsets =
      directory.numbers(tiled ? TiffTag::kTileOffsets : TiffTag::kStripOffsets);
  const std::vector<std::uint64_t> sizes =
      directory.numbers(tiled ? TiffTag::kTileSizes : TiffTag::kStripSizes);
  const double width = real(directory.number(TiffTag::kTileWidth, layout.width));
  const double rows =
      real(directory.number(tiled ? TiffTag::kTileHeight : TiffTag::kRowsPerStrip, layout.height));
  const double planes = layout.is_planar ? real(layout.samples) : 1;
  const double down = std::ceil(real(layout.height) / rows);
  const double count = planes * down * std::ceil(real(layout.width) / width);
  if (count < 1 || count != real(offsets.size()) || sizes.size() != offsets.size()) {
    fail(ErrorKind::kFile, "damaged: a page of ", layout.width, " x ", layout.height,
         " pixels does not match its ", sizes.size(), " strips or tiles");
  }
  const double row_size = std::ceil(width * real(layout.bits) * real(layout.samples) / planes / 8);
  const std::uint64_t compression = directory.number(TiffTag::kCompression, kUncompressed);
  const double padded = row_size * (tiled ? rows : std::min(rows, real(layout.height)));
  bool is_verified = true;
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    const double rows_left = real(layout.height) - (std::fmod(real(k), down) * rows);
    const double needed = tiled ? padded : row_size * std::min(rows, rows_left);
    if (!check_chunk(file.ahead(offsets[k]).take(sizes[k]), needed, padded, compression))
      is_verified = false;
  }
  return is_verified;
}

}  // namespace

std::vector<TiffPage> survey_tiff(std::span<const std::byte> contents,
                                  std::vector<std::string>& warnings) {
  constexpr std::uint64_t kClassic = 42;
  constexpr std::uint64_t kBig = 43;
  const std::string_view order = as_text(contents).substr(0, 2);
  const ByteReader file(contents, order == "MM");
  const std::uint64_t version = order == "II" || order == "MM" ? file.ahead(2).number(2) : 0;
  if (version != kClassic && version != kBig) fail(ErrorKind::kFile, "not a TIFF file");
  const std::size_t word = version == kBig ? 8 : 4;

  std::vector<TiffPage> pages;
  std::set<std::uint64_t> visited;
  bool is_verified = true;
  ByteReader cursor = file.ahead(word);
  while (const std::uint64_t offset = cursor.number(word)) {
    if (!visited.insert(offset).second) fail(ErrorKind::kFile, "damaged: its pages form a loop");
    cursor = file.ahead(offset);
    const Directory directory(file, cursor, word);
    pages.push_back(page_of(directory));
    const bool is_read = pages.size() == 1 || !pages.back().is_auxiliary;
    if (is_read && !check_pixels(file, directory, pages.back().layout)) is_verified = false;
  }
  if (!is_verified) warnings.emplace_back(kUnverified);
  if (pages.empty()) fail(ErrorKind::kFile, "cut short: it has no page");
  return pages;
}

}  // namespace voxaug::detail::itk_io
