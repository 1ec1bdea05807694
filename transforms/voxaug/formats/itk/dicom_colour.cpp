#include "voxaug/formats/itk/dicom_pixels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "voxaug/formats/byte_reader.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

std::vector<std::byte> entries_of(const DataSet& tags, Tag colour,
                                  const std::vector<double>& descriptor) {
  const Element* table = tags.find(colour);
  if (table == nullptr)
    fail(ErrorKind::kUnsupported, "a palette that is segmented or missing is not supported");
  const auto declared = static_cast<std::uint16_t>(static_cast<int>(descriptor[0]));
  std::vector<std::uint64_t> words(declared == 0 ? 0x10000 : declared);
  // Entries of 8 bits may take a word each, and lie in either half of it.
  const bool is_narrow = descriptor[2] == 8;
  const std::size_t size = is_narrow && table->value.size() < 2 * words.size() ? 1 : 2;
  ByteReader reader(table->value, table->big_endian);
  for (std::uint64_t& word : words) word = reader.number(size);
  const unsigned shift = is_narrow && std::ranges::max(words) <= 0xFF ? 0 : 8;
  std::vector<std::byte> entries(words.size());
  std::ranges::transform(words, entries.begin(), [shift](std::uint64_t word) {
    return static_cast<std::byte>(word >> shift);
  });
  return entries;
}

}  // namespace

void ybr_to_rgb(std::span<std::byte> pixels) {
  const auto rounded = [](double value) {
    return static_cast<std::byte>(std::clamp(std::lround(value), 0L, 255L));
  };
  for (std::size_t at = 0; at < pixels.size(); at += 3) {
    const double y = std::to_integer<int>(pixels[at]);
    const double blue = std::to_integer<int>(pixels[at + 1]) - 128;
    const double red = std::to_integer<int>(pixels[at + 2]) - 128;
    pixels[at] = rounded(y + (1.402 * red));
    pixels[at + 1] = rounded(y - (((0.114 * 1.772 * blue) + (0.299 * 1.402 * red)) / 0.587));
    pixels[at + 2] = rounded(y + (1.772 * blue));
  }
}

Bytes apply_palette(const DataSet& tags, std::span<const std::byte> indices, DType dtype) {
  if (dtype != DType::kUInt8 && dtype != DType::kUInt16)
    fail(ErrorKind::kUnsupported, "a palette for ", dtype, " pixels is not supported");
  // The number of entries, the index of the first, and their bits.
  const std::vector<double> descriptor = tags.numbers(Tag::kPaletteDescriptor, 3);
  if (descriptor.empty()) fail(ErrorKind::kFile, "damaged: the palette has no descriptor");
  const std::array tables{entries_of(tags, Tag::kRedPalette, descriptor),
                          entries_of(tags, Tag::kGreenPalette, descriptor),
                          entries_of(tags, Tag::kBluePalette, descriptor)};
  const auto first = static_cast<std::int64_t>(descriptor[1]);
  Bytes colours = Bytes::allocate(indices.size() / size_of(dtype) * tables.size());
  auto next = colours.view.begin();
  for (ByteReader reader(indices, std::endian::native == std::endian::big); !reader.at_end();) {
    const auto index = static_cast<std::int64_t>(reader.number(size_of(dtype)));
    for (const std::vector<std::byte>& table : tables)
      *next++ = table[std::clamp<std::int64_t>(index - first, 0, std::ssize(table) - 1)];
  }
  return colours;
}

}  // namespace voxaug::detail::itk_io::dicom
