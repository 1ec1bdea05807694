#include "voxaug/formats/mgh.h"

#include <algorithm>
#include <array>
#include <bit>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/placement.h"

namespace voxaug::detail {
namespace {

constexpr std::size_t kMghHeaderSize = 284;

DType mgh_dtype(std::uint64_t code) {
  switch (code) {
    case 0: return DType::kUInt8;
    case 1: return DType::kInt32;
    case 3: return DType::kFloat32;
    case 4: return DType::kInt16;
    case 10: return DType::kUInt16;
    default: fail(ErrorKind::kFile, "the header has the unknown type ", code);
  }
}

Affine mgh_affine(ByteReader reader, const Dims& shape) {
  // The spacings, the direction of each axis, and the centre. A flag says whether they are set.
  std::array<float, 15> numbers{1, 1, 1, -1, 0, 0, 0, 0, 1, 0, -1, 0};
  if (reader.number(2) != 0) {
    for (float& number : numbers)
      number = std::bit_cast<float>(static_cast<std::uint32_t>(reader.number(4)));
  }
  Affine affine;
  for (int row = 0; row < 3; ++row) {
    affine(row, 3) = numbers[12 + row];
    for (int axis = 0; axis < 3; ++axis) {
      affine(row, axis) = numbers[3 + (3 * axis) + row] * numbers[axis];
      affine(row, 3) -= affine(row, axis) * static_cast<double>(shape[axis]) / 2;
    }
  }
  check_placement(affine);
  return affine;
}

/// Notes of any length follow the voxels. The size at the end of the gzip data takes them in, so
/// that one pass inflates it all.
Inflated inflate_with_notes(const Bytes& compressed, std::size_t needed) {
  constexpr std::size_t kLongestNotes = 1 << 24;
  const std::size_t whole = ByteReader(compressed.view.last(4)).number(4);
  const bool is_likely = whole > needed && whole <= needed + kLongestNotes;
  return inflate_claimed(compressed.view, Framing::kGzip, is_likely ? whole : needed);
}

}  // namespace

StoredImage read_mgh(const ReadRequest& request) {
  const Bytes stored = read_file(request.path);
  const bool is_gzipped = starts_gzip_member(stored.view);
  const Bytes start =
      is_gzipped ? Inflater(stored.view, Framing::kGzip).take(kMghHeaderSize) : stored;
  ByteReader reader(start.view, /*big_endian=*/true);
  if (reader.number(4) != 1) fail(ErrorKind::kFile, "not an MGH file");
  Dims shape;
  while (shape.size() < 4) shape.push_back(static_cast<std::int64_t>(reader.number(4)));
  if (shape[3] == 1) shape = shape.without(3);
  const DType dtype = mgh_dtype(reader.number(4));
  reader.take(4);
  StoredImage image{.affine = mgh_affine(reader, shape)};

  const std::size_t needed = kMghHeaderSize + bytes_claimed(shape, dtype);
  const Inflated contents =
      is_gzipped ? inflate_with_notes(stored, needed) : Inflated{.bytes = stored};
  if (contents.bytes.view.size() < needed)
    fail(ErrorKind::kFile, "cut short: ", dtype, " voxels of shape ", shape, " need ", needed,
         " bytes");
  if (!contents.is_verified) image.warnings.emplace_back(kUnverified);
  const Bytes voxels = contents.bytes.first(needed).from(kMghHeaderSize);
  if (std::endian::native == std::endian::little) swap_byte_order(voxels.view, size_of(dtype));
  image.voxels = as_voxels(voxels, dtype, shape);
  return image;
}

}  // namespace voxaug::detail
