#include "voxaug/formats/itk/dicom_file.h"

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iomanip>
#include <map>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/text.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

constexpr std::string_view kBigEndianSyntax = "1.2.840.10008.1.2.2";
constexpr std::string_view kDeflatedSyntax = "1.2.840.10008.1.2.1.99";
constexpr std::uint64_t kUndefinedLength = 0xFFFF'FFFF;
constexpr int kDeepestNesting = 64;

constexpr std::string_view kTextTypes = "AE AS CS DA DS DT IS LO LT PN SH ST TM UC UI UR UT";
constexpr std::string_view kNumberTypes = "US SS UL SL FL FD";
/// Those whose length takes four bytes.
constexpr std::string_view kLongTypes = "OB OD OF OL OV OW SQ SV UC UN UR UT UV";

bool is_among(std::string_view type, std::string_view types) {
  return type.find(' ') == std::string_view::npos && types.find(type) != std::string_view::npos;
}

bool is_type(std::string_view type) {
  return is_among(type, kTextTypes) || is_among(type, kNumberTypes) || is_among(type, kLongTypes) ||
         type == "AT";
}

unsigned group_of(Tag tag) { return static_cast<std::uint32_t>(tag) >> 16U; }

std::string name_of(Tag tag) {
  return concat(std::setbase(16), std::setfill('0'), std::setw(4), group_of(tag), '|', std::setw(4),
                static_cast<std::uint32_t>(tag) & 0xFFFFU);
}

bool is_pixels(Tag tag) {
  return tag == Tag::kPixels || tag == Tag::kFloatPixels || tag == Tag::kDoublePixels;
}

Tag read_tag(ByteReader& reader) {
  const std::uint64_t group = reader.number(2);
  return static_cast<Tag>((group << 16U) | reader.number(2));
}

/// Whether the elements name their types. Some files say one thing of this and do the other.
bool names_types(const ByteReader& reader) { return is_type(as_text(reader.ahead(4).take(2))); }

/// Reads the start of the next item, and gives its length; or the end of its sequence.
std::optional<std::uint64_t> next_item(ByteReader& reader) {
  const Tag tag = read_tag(reader);
  const std::uint64_t length = reader.number(4);
  if (tag == Tag::kSequenceEnd) return std::nullopt;
  if (tag != Tag::kItem)
    fail(ErrorKind::kFile, "damaged: the element ", name_of(tag), " stands where an item should");
  return length;
}

Element read_element(ByteReader& reader, bool is_typed, int depth);

/// An open sequence or item has no length, and runs up to a mark.
std::vector<DataSet> read_items(ByteReader& sequence, bool is_open, bool is_typed, int depth) {
  std::vector<DataSet> items;
  while (is_open || !sequence.at_end()) {
    const std::optional<std::uint64_t> length = next_item(sequence);
    if (!length) break;
    if (depth >= kDeepestNesting)
      fail(ErrorKind::kFile, "damaged: sequences are nested more than ", kDeepestNesting, " deep");
    const bool item_is_open = length == kUndefinedLength;
    ByteReader bounded(sequence.take(item_is_open ? 0 : *length), sequence.is_big_endian());
    DataSet& item = items.emplace_back();
    while (item_is_open || !bounded.at_end()) {
      Element element = read_element(item_is_open ? sequence : bounded, is_typed, depth + 1);
      if (element.tag == Tag::kItemEnd) break;
      item.elements.push_back(std::move(element));
    }
  }
  return items;
}

Element read_element(ByteReader& reader, bool is_typed, int depth) {
  Element element{.tag = read_tag(reader), .type = "UN", .big_endian = reader.is_big_endian()};
  std::size_t length_size = 4;
  if (is_typed && element.tag != Tag::kItemEnd) {
    element.type = as_text(reader.take(2));
    if (!is_type(element.type))
      fail(ErrorKind::kFile, "damaged: the element ", name_of(element.tag), " has no known type");
    length_size = is_among(element.type, kLongTypes) ? 4 : 2;
    reader.take(length_size - 2);
  }
  const std::uint64_t length = reader.number(length_size);
  // Within an element of unknown type, no type is named.
  if (element.type == "UN") {
    is_typed = false;
    element.type = type_in_dictionary(element.tag);
  }
  if (length != kUndefinedLength) {
    element.value = reader.take(length);
    ByteReader inside(element.value, element.big_endian);
    // A private sequence is of no use here, and may be encoded in any way.
    if (element.type == "SQ" && group_of(element.tag) % 2 == 0)
      element.items = read_items(inside, false, is_typed, depth);
  } else if (element.tag == Tag::kPixels) {
    while (const std::optional<std::uint64_t> size = next_item(reader))
      element.fragments.push_back(reader.take(*size));
  } else {
    element.items = read_items(reader, true, is_typed, depth);
  }
  return element;
}

std::vector<double> binary_numbers(const Element& element) {
  const std::string_view type = element.type;
  std::vector<double> numbers;
  for (ByteReader reader(element.value, element.big_endian); !reader.at_end();) {
    const std::uint64_t bits = reader.number(type == "FD" ? 8 : type.ends_with('L') ? 4 : 2);
    if (type == "FD") numbers.push_back(std::bit_cast<double>(bits));
    if (type == "FL") numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    if (type == "SS") numbers.push_back(static_cast<std::int16_t>(bits));
    if (type == "SL") numbers.push_back(static_cast<std::int32_t>(bits));
    if (type.starts_with('U')) numbers.push_back(static_cast<double>(bits));
  }
  return numbers;
}

void read_up_to_pixels(ByteReader reader, DataSet& tags) {
  const bool is_typed = names_types(reader);
  while (!reader.at_end() && tags.pixels() == nullptr)
    tags.elements.push_back(read_element(reader, is_typed, 0));
}

/// Nothing says where the pixels end, so this inflates twice as much each time until they do.
void inflate_up_to_pixels(std::span<const std::byte> compressed, File& file) {
  constexpr std::size_t kTypicalRatio = 4;
  for (std::size_t size = (compressed.size() + 1) * kTypicalRatio;; size *= 2) {
    const Bytes start = Inflater(compressed, Framing::kBare).take(size);
    const bool is_whole = start.view.size() < size;
    DataSet tags = file.tags;
    try {
      read_up_to_pixels(ByteReader(start.view), tags);
    } catch (const Overrun& overrun) {
      if (is_whole || overrun.end != start.view.data() + size) throw;
      continue;
    }
    if (!is_whole && tags.pixels() == nullptr) continue;
    file.tags = std::move(tags);
    file.memory.push_back(start);
    return;
  }
}

}  // namespace

const Element* DataSet::find(Tag tag) const {
  const auto found = std::ranges::find(elements, tag, &Element::tag);
  if (found == elements.end()) return nullptr;
  const bool is_blank = is_among(found->type, kTextTypes) ? trimmed(as_text(found->value)).empty()
                                                          : found->value.empty();
  return is_blank && found->items.empty() && found->fragments.empty() ? nullptr : &*found;
}

const Element* DataSet::pixels() const {
  return !elements.empty() && is_pixels(elements.back().tag) ? &elements.back() : nullptr;
}

std::span<const DataSet> DataSet::items(Tag tag) const {
  const Element* element = find(tag);
  return element != nullptr ? std::span(element->items) : std::span<const DataSet>();
}

std::string_view DataSet::text(Tag tag) const {
  const Element* element = find(tag);
  return element != nullptr ? trimmed(as_text(element->value)) : "";
}

std::vector<double> DataSet::numbers(Tag tag, std::size_t count) const {
  const Element* element = find(tag);
  if (element == nullptr) return {};
  std::vector<double> values = is_among(element->type, kNumberTypes)
                                   ? binary_numbers(*element)
                                   : parse_numbers(text(tag), "\\ ");
  if (values.size() < count ||
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    fail(ErrorKind::kFile, "damaged: the element ", name_of(tag), " should be ", count,
         " finite numbers");
  }
  return values;
}

std::optional<double> DataSet::number(Tag tag) const {
  const std::vector<double> values = numbers(tag);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

Value::Dict DataSet::to_header() const {
  Value::Dict header;
  for (const Element& element : elements) {
    if (group_of(element.tag) % 2 == 1 || group_of(element.tag) == 2) continue;
    std::string text;
    if (is_among(element.type, kTextTypes)) {
      text = as_text(element.value);
      text.erase(std::min(text.find('\0'), text.size()));
    } else if (is_among(element.type, kNumberTypes)) {
      for (const double number : binary_numbers(element))
        text += concat(text.empty() ? "" : "\\", std::setprecision(element.type[0] == 'F' ? 6 : 10),
                       number);
    } else {
      continue;
    }
    header.emplace_back(name_of(element.tag), std::move(text));
  }
  return header;
}

File File::read(const std::filesystem::path& path) {
  constexpr std::size_t kPreamble = 128;
  File file{.name = path.filename().string(), .memory = {read_file(path)}};
  std::vector<Element>& elements = file.tags.elements;
  ByteReader reader(file.memory.front().view);
  if (as_text(reader.ahead(kPreamble).take(4)) == "DICM") reader.take(kPreamble + 4);
  const bool meta_is_typed = names_types(reader);
  while (ByteReader(reader).number(2) == 2)
    elements.push_back(read_element(reader, meta_is_typed, 0));

  const std::string_view syntax = file.tags.text(Tag::kTransferSyntax);
  if (syntax == kDeflatedSyntax) {
    inflate_up_to_pixels(reader.rest(), file);
  } else {
    read_up_to_pixels(ByteReader(reader.rest(), syntax == kBigEndianSyntax), file.tags);
  }
  return file;
}

std::string File::words(const DataSet& holder, Tag tag) const {
  // By the last word of their names, such as "ISO_IR 100" and "ISO 2022 IR 100".
  static const std::map<std::string_view, const char*> kEncodings{
      {"100", "ISO-8859-1"}, {"101", "ISO-8859-2"},  {"109", "ISO-8859-3"}, {"110", "ISO-8859-4"},
      {"144", "ISO-8859-5"}, {"127", "ISO-8859-6"},  {"126", "ISO-8859-7"}, {"138", "ISO-8859-8"},
      {"148", "ISO-8859-9"}, {"203", "ISO-8859-15"}, {"166", "TIS-620"},    {"13", "SHIFT_JIS"},
      {"87", "ISO-2022-JP"}, {"GBK", "GBK"},         {"GB18030", "GB18030"}};
  std::string stored(holder.text(tag));
  const std::string_view set = tags.text(Tag::kCharacterSet);
  const auto encoding = kEncodings.find(set.substr(set.rfind(' ') + 1));
  if (encoding == kEncodings.end()) return stored;
  iconv_t converter = iconv_open("UTF-8//IGNORE", encoding->second);
  if (std::bit_cast<std::intptr_t>(converter) == -1)
    fail(ErrorKind::kUnsupported, "this system cannot decode ", encoding->second);
  std::string text(4 * stored.size(), '\0');
  char* from = stored.data();
  char* to = text.data();
  std::size_t left = stored.size();
  std::size_t room = text.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  return text.substr(0, text.size() - room);
}

}  // namespace voxaug::detail::itk_io::dicom
