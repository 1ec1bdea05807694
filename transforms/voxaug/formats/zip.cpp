#include "voxaug/formats/zip.h"

#include <algorithm>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/gzip.h"

namespace voxaug::detail {
namespace {

Bytes part_of(const File& archive, std::uint64_t offset, std::uint64_t size) {
  const std::size_t whole = archive.status().size;
  if (offset > whole || size > whole - offset)
    fail(ErrorKind::kFile, "cut short or damaged: a part of the archive lies beyond its end");
  Bytes part = Bytes::allocate(size);
  archive.read(offset, part.view);
  return part;
}

Bytes directory_of(const File& archive) {
  constexpr std::size_t kLongestEnd = (1 << 16) + 42;
  constexpr std::size_t kLocatorSize = 20;
  const std::size_t whole = archive.status().size;
  const std::size_t length = std::min(whole, kLongestEnd);
  const Bytes tail = part_of(archive, whole - length, length);
  const std::size_t end = tail.text().rfind("PK\5\6");
  if (end == std::string_view::npos) fail(ErrorKind::kFile, "cut short, or not a zip archive");
  const ByteReader reader(tail.view);
  if (end < kLocatorSize || !tail.text().substr(end - kLocatorSize).starts_with("PK\6\7"))
    return part_of(archive, reader.ahead(end + 16).number(4), reader.ahead(end + 12).number(4));
  // Past 4 GiB, there is a second record with wider numbers.
  const Bytes wide = part_of(archive, reader.ahead(end - 12).number(8), 56);
  const ByteReader fields(wide.view);
  return part_of(archive, fields.ahead(48).number(8), fields.ahead(40).number(8));
}

/// Numbers that do not fit 32 bits are among the extra fields.
void widen(ZipMember& member, ByteReader extras) {
  while (extras.rest().size() >= 4) {
    const bool is_wide = extras.number(2) == 1;
    ByteReader field(extras.take(extras.number(2)));
    for (std::uint64_t* number : {&member.size, &member.packed_size, &member.offset}) {
      if (is_wide && *number == 0xFFFF'FFFF) *number = field.number(8);
    }
  }
}

}  // namespace

std::vector<ZipMember> list_zip(const File& archive) {
  const Bytes directory = directory_of(archive);
  std::vector<ZipMember> members;
  for (ByteReader reader(directory.view); !reader.at_end();) {
    const ByteReader entry(reader.take(46));
    if (!as_text(entry.rest()).starts_with("PK\1\2"))
      fail(ErrorKind::kFile, "the directory of the archive is damaged");
    const auto field = [&](std::size_t at, std::size_t size) {
      return entry.ahead(at).number(size);
    };
    members.push_back({.name = std::string(as_text(reader.take(field(28, 2)))),
                       .method = field(10, 2),
                       .checksum = field(16, 4),
                       .packed_size = field(20, 4),
                       .size = field(24, 4),
                       .offset = field(42, 4)});
    widen(members.back(), ByteReader(reader.take(field(30, 2))));
    reader.take(field(32, 2));
  }
  return members;
}

Bytes ZipMember::read(const File& archive) const {
  constexpr std::uint64_t kStored = 0;
  constexpr std::uint64_t kDeflated = 8;
  constexpr std::size_t kFixedSize = 30;
  if (method != kStored && method != kDeflated)
    fail(ErrorKind::kUnsupported, "the zip compression ", method, " is not supported");
  const Bytes fixed = part_of(archive, offset, kFixedSize);
  const ByteReader header(fixed.view);
  const std::size_t skipped = kFixedSize + header.ahead(26).number(2) + header.ahead(28).number(2);
  Bytes contents = part_of(archive, offset + skipped, packed_size);
  if (method == kDeflated && size <= packed_size * kBestDeflateRatio)
    contents = inflate_claimed(contents.view, Framing::kBare, size).bytes;
  if (contents.view.size() != size || detail::checksum(contents.view) != checksum)
    fail(ErrorKind::kFile, "damaged: it has the wrong size or checksum");
  return contents;
}

}  // namespace voxaug::detail
