// Siemens tiles the slices of a volume in one frame, and describes them in private elements.

#include <algorithm>
#include <cmath>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/itk/dicom_slices.h"
#include "voxaug/formats/text.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

/// The numbers of an entry in Siemens's own header. An entry has 64 bytes for its name and five
/// words, of which the fourth counts its items. An item has four words and then its text.
std::vector<double> siemens_numbers(const DataSet& tags, const std::string& name) {
  const Element* header = tags.find(Tag::kSiemensHeader);
  const std::size_t start = header != nullptr && as_text(header->value).starts_with("SV10")
                                ? as_text(header->value).find(name + '\0')
                                : std::string_view::npos;
  if (start == std::string_view::npos) return {};
  ByteReader reader = ByteReader(header->value).ahead(start + 64);
  std::string text;
  for (auto items = ByteReader(reader.take(20)).ahead(12).number(4); items > 0; --items) {
    const std::uint64_t length = ByteReader(reader.take(16)).ahead(4).number(4);
    text.append(trimmed(as_text(reader.take((length + 3) / 4 * 4).first(length)))).push_back(' ');
  }
  return parse_numbers(text);
}

double count_tiles(const DataSet& tags) {
  // Without a dictionary, the type of a private element is not known.
  if (const Element* count = tags.find(Tag::kMosaicTiles);
      count != nullptr && count->value.size() == 2)
    return static_cast<double>(ByteReader(count->value, count->big_endian).number(2));
  const std::vector<double> listed = siemens_numbers(tags, "NumberOfImagesInMosaic");
  if (listed.empty())
    fail(ErrorKind::kFile, "the mosaic has lost the private elements that count its slices");
  return listed.front();
}

}  // namespace

bool is_mosaic(const DataSet& tags) {
  return tags.text(Tag::kImageType).find("MOSAIC") != std::string_view::npos;
}

Slices unpack_mosaic(const Slice& mosaic, std::vector<std::string>& warnings) {
  const DataSet& tags = mosaic.file->tags;
  const double count = count_tiles(tags);
  const auto side = static_cast<std::int64_t>(std::ceil(std::sqrt(std::clamp(count, 1.0, 0x1p32))));
  if (count < 1 || count > 0xFFFF || mosaic.shape[1] % side != 0 || mosaic.shape[2] % side != 0)
    fail(ErrorKind::kFile, "a mosaic of ", mosaic.shape[1], " x ", mosaic.shape[2],
         " pixels cannot hold ", count, " slices");
  const double spacing = std::abs(tags.number(Tag::kSpacingBetweenSlices)
                                      .value_or(tags.number(Tag::kSliceThickness).value_or(0)));
  if (spacing == 0) fail(ErrorKind::kFile, "the mosaic does not say how far apart its slices are");
  const Vector3 normal = normal_of(mosaic.affine);
  const std::vector<double> onward = siemens_numbers(tags, "SliceNormalVector");
  if (onward.size() < 3)
    warn_once(
        warnings,
        "the mosaic does not say which way its slices run, so they are taken to follow the normal");
  const double step =
      onward.size() >= 3 && dot(normal, {onward[0], onward[1], onward[2]}) < 0 ? -spacing : spacing;

  Slices slices(static_cast<std::size_t>(count), mosaic);
  for (std::int64_t k = 0; Slice& slice : slices) {
    slice.shape = {mosaic.shape[0], mosaic.shape[1] / side, mosaic.shape[2] / side};
    slice.corner = {k % side * slice.shape[1], k / side * slice.shape[2]};
    // The position is that of the whole frame, as if it were one slice about the same centre.
    for (int row = 0; row < 3; ++row) {
      for (const int axis : {0, 1})
        slice.affine(row, 3) +=
            mosaic.affine(row, axis) *
            static_cast<double>(mosaic.shape[axis + 1] - slice.shape[axis + 1]) / 2;
      slice.affine(row, 3) += static_cast<double>(k) * step * normal[row];
    }
    ++k;
  }
  return slices;
}

}  // namespace voxaug::detail::itk_io::dicom
