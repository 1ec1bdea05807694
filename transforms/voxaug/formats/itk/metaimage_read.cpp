#include <algorithm>
#include <map>

#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/itk/image_io.h"
#include "voxaug/formats/itk/payload.h"
#include "voxaug/formats/text.h"

namespace voxaug::detail::itk_io {
namespace {

using Fields = std::map<std::string_view, std::string_view>;

/// The field that ends a header.
constexpr std::string_view kDataField = "ElementDataFile";
/// MetaIO copies names and these values into buffers of 255 bytes, without a check.
constexpr std::size_t kLongestText = 254;

/// Takes the header from `text`.
Fields take_fields(std::string_view& text) {
  Fields fields;
  while (!fields.contains(kDataField)) {
    if (text.empty())
      fail(ErrorKind::kFile, "cut short, or not a MetaImage: the header has no ", kDataField);
    const std::string_view line = trimmed(take_line(text));
    if (line.empty()) continue;
    const std::size_t separator = line.find_first_of("=:");
    if (separator > kLongestText)
      fail(ErrorKind::kFile,
           "cut short, or not a MetaImage: a line of the header is not 'name = value'");
    fields[trimmed(line.substr(0, separator))] = trimmed(line.substr(separator + 1));
  }
  return fields;
}

/// The numbers of a field, or none if it is absent.
std::vector<double> numbers_of(const Fields& fields, std::string_view name, std::size_t count) {
  const auto field = fields.find(name);
  if (field == fields.end()) return {};
  std::vector<double> numbers = parse_numbers(field->second);
  if (numbers.size() < count) {
    fail(ErrorKind::kFile, "the header is damaged: ", name, " should be ", count,
         " finite numbers, not '", field->second.substr(0, kLongestText), "'");
  }
  return numbers;
}

/// Refuses what would make ITK read a number from the next line, or write past a buffer.
void check_fields(const Fields& fields) {
  for (const std::string_view name : {"NDims", "DimSize", "ElementType"}) {
    if (!fields.contains(name)) fail(ErrorKind::kFile, "the header has no ", name);
  }
  for (const std::string_view name :
       {"ObjectType", "ObjectSubType", "Comment", "Name", "AcquisitionDate"}) {
    if (fields.contains(name) && fields.at(name).size() > kLongestText) {
      fail(ErrorKind::kUnsupported, "its ", name, " is longer than the ", kLongestText,
           " bytes that ITK can read");
    }
  }
  const double rank = numbers_of(fields, "NDims", 1).front();
  if (rank < 1 || rank >= kMaxRank) fail(ErrorKind::kFile, "the header claims ", rank, " axes");
  const auto axes = static_cast<std::size_t>(rank);
  for (const std::string_view name :
       {"ElementSpacing", "ElementSize", "Offset", "Origin", "Position"})
    numbers_of(fields, name, axes);
  for (const std::string_view name : {"TransformMatrix", "Rotation", "Orientation"})
    numbers_of(fields, name, axes * axes);
  for (const std::string_view name : {"DimSize", "ElementNumberOfChannels"}) {
    for (const double length : numbers_of(fields, name, name == "DimSize" ? axes : 1)) {
      if (length < 1 || length > kMaxAxisLength)
        fail(ErrorKind::kFile, "the header claims an axis of ", length, " voxels");
    }
  }
}

bool flag_of(const Fields& fields, std::string_view name, bool usual) {
  if (!fields.contains(name)) return usual;
  const std::string text = lower_case(std::string(fields.at(name)));
  if (text == "true" || text == "t" || text == "1") return true;
  if (text == "false" || text == "f" || text == "0") return false;
  fail(ErrorKind::kFile, "the header is damaged: ", name, " is neither True nor False");
}

Payload::Encoding encoding_of(const Fields& fields) {
  if (flag_of(fields, "CompressedData", false)) return Payload::Encoding::kDeflate;
  return flag_of(fields, "BinaryData", true) ? Payload::Encoding::kRaw : Payload::Encoding::kText;
}

}  // namespace

StoredImage read_metaimage(const ReadRequest& request) {
  const Bytes contents = read_file(request.path);
  std::string_view rest = contents.text();
  const Fields fields = take_fields(rest);
  check_fields(fields);
  const ImageInformation found = inspect_metaimage(request.path);

  const std::vector<double> skipped = numbers_of(fields, "HeaderSize", 1);
  Payload payload{.dtype = found.dtype,
                  .shape = found.shape,
                  .components = found.components,
                  .encoding = encoding_of(fields),
                  .big_endian = flag_of(fields, "BinaryDataByteOrderMSB",
                                        flag_of(fields, "ElementByteOrderMSB", false)),
                  .skipped_bytes = skipped.empty() ? 0
                                                   : static_cast<std::int64_t>(std::clamp(
                                                         skipped.front(), -0x1p53, 0x1p53))};
  if (lower_case(std::string(fields.at(kDataField))) != "local") {
    payload.files = data_files(request.path, fields.at(kDataField), rest);
  } else {
    // HeaderSize counts from the start of the file.
    payload.attached =
        contents.from(payload.skipped_bytes > 0 ? 0 : contents.view.size() - rest.size());
  }
  StoredImage image = found.image;
  image.voxels = read_payload(payload, request, image.warnings);
  return image;
}

}  // namespace voxaug::detail::itk_io
