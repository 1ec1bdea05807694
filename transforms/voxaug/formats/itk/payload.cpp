#include "voxaug/formats/itk/payload.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/itk/bzip2.h"
#include "voxaug/formats/text.h"

namespace voxaug::detail::itk_io {
namespace {

namespace fs = std::filesystem;
using Encoding = Payload::Encoding;

constexpr double kMostFiles = 1e6;
constexpr std::size_t kWidestNumber = 32;
/// An editor may add a line ending to any file.
constexpr std::size_t kHarmlessSurplus = 2;

/// The files for a field like "slice%03d.raw 1 20 1", or none if it is not of that form.
DataFiles numbered_files(const fs::path& folder, std::string_view field) {
  const std::size_t percent = field.find('%');
  const std::size_t letter = field.find_first_not_of("0123456789", percent + 1);
  if (percent == std::string_view::npos || letter == std::string_view::npos || field[letter] != 'd')
    return {};
  const std::size_t blank = std::min(field.find_first_of(" \t", letter), field.size());
  const auto range = parse_numbers(field.substr(blank));
  if (range.size() < 3) return {};

  const std::string_view digits = field.substr(percent + 1, letter - percent - 1);
  const std::size_t width = parse_number<std::size_t>(digits).value_or(0);
  const double steps = (range[1] - range[0]) / range[2];
  if (!(steps >= 0 && steps < kMostFiles && std::abs(range[0]) + std::abs(range[1]) < 1e9) ||
      width > kWidestNumber) {
    fail(ErrorKind::kFile, "cannot number the data files by '", field, "'");
  }
  const char filler = digits.starts_with('0') ? '0' : ' ';
  const std::string before(field.substr(0, percent));
  const std::string after(field.substr(letter + 1, blank - letter - 1));
  return {.count = static_cast<std::int64_t>(steps) + 1, .path_of = [=](std::int64_t k) {
            std::string number = std::to_string(
                static_cast<std::int64_t>(range[0] + (static_cast<double>(k) * range[2])));
            number.insert(0, width - std::min(width, number.size()), filler);
            return folder / (before + number + after);
          }};
}

[[noreturn]] void fail_short(const Payload& payload, std::size_t needed, std::size_t held,
                             std::string_view unit = "bytes") {
  fail(ErrorKind::kFile, "cut short: ", payload.dtype, " voxels of shape ", payload.shape, " need ",
       needed, " ", unit, ", but it holds ", held);
}

std::string describe_surplus(const Payload& payload, std::size_t needed, const std::string& held) {
  return concat(payload.dtype, " voxels of shape ", payload.shape, " need only ", needed,
                " bytes, but it holds ", held);
}

Bytes skip(const Bytes& data, std::int64_t count, std::size_t needed) {
  const std::size_t size = data.view.size();
  if (count < -1) fail(ErrorKind::kFile, "the header says to skip ", count, " bytes");
  return data.from(count == -1 ? size - std::min(needed, size)
                               : std::min<std::size_t>(count, size));
}

/// Exactly the `needed` bytes.
Bytes inflate_voxels(const Bytes& data, const Payload& payload, std::size_t needed) {
  const Framing framing = starts_gzip_member(data.view) ? Framing::kGzip : Framing::kZlib;
  const std::int64_t count = payload.skipped_inflated_bytes;
  if (count < -1) fail(ErrorKind::kFile, "the header says to skip ", count, " bytes");
  if (count == -1) {
    const std::size_t held =
        Inflater(data.view, framing).skip(std::numeric_limits<std::size_t>::max());
    if (held < needed) fail_short(payload, needed, held);
    Inflater inflater(data.view, framing);
    inflater.skip(held - needed);
    return inflater.take(needed);
  }
  const std::size_t skipped = std::min<std::size_t>(count, data.view.size() * kBestDeflateRatio);
  const Inflated inflated = inflate_claimed(data.view, framing, skipped + needed);
  const std::size_t held = inflated.held - std::min(skipped, inflated.held);
  if (held < needed) fail_short(payload, needed, held);
  if (held > needed) {
    fail(ErrorKind::kFile,
         describe_surplus(payload, needed, concat(inflated.is_verified ? "" : "at least ", held)));
  }
  return inflated.bytes.from(skipped);
}

/// bzip2 packs without limit, so a claim that is out of proportion is counted first.
Bytes from_bzip2(std::string_view packed, const Payload& payload, std::size_t needed) {
  constexpr std::size_t kHighRatio = 32;
  const std::int64_t skipped = payload.skipped_inflated_bytes;
  if (skipped < 0)
    fail(ErrorKind::kUnsupported, "bzip2 with a byte skip of ", skipped, " is not supported");
  const std::size_t claimed = skipped + needed;
  const auto unpack = [&](std::span<std::byte> out) {
    const std::size_t held = unpack_bzip2(packed, out, claimed + 1);
    if (held < claimed) fail_short(payload, claimed, held);
    if (held > claimed) fail(ErrorKind::kFile, describe_surplus(payload, claimed, "more"));
  };
  if (claimed > packed.size() * kHighRatio) unpack({});
  const Bytes plain = Bytes::allocate(claimed);
  unpack(plain.view);
  return plain.from(skipped);
}

Bytes from_hex(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char digit) { return digit >= '\t' && digit <= ' '; });
  const Bytes bytes = Bytes::allocate(digits.size() / 2);
  const char* pair = digits.data();
  for (std::byte& byte : bytes.view) {
    std::uint8_t value = 0;
    if (std::from_chars(pair, pair + 2, value, 16).ptr != pair + 2) {
      fail(ErrorKind::kFile, "the voxels hold a character that is no hexadecimal digit");
    }
    byte = std::byte{value};
    pair += 2;
  }
  return bytes;
}

Bytes from_text(std::string_view text, const Payload& payload, std::size_t needed) {
  constexpr std::string_view kSeparators = " \t\r\n,";
  std::size_t count = 0;
  for (std::string_view rest = text; !take_word(rest, kSeparators).empty();) ++count;
  const std::size_t element = size_of(payload.dtype);
  if (count < needed / element) fail_short(payload, needed / element, count, "numbers");
  const Bytes bytes = Bytes::allocate(count * element);
  visit_dtype(payload.dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      for (std::size_t k = 0; k < count; ++k) {
        const std::string_view word = take_word(text, kSeparators);
        const std::optional<T> number = parse_number<T>(word);
        if (!number)
          fail(ErrorKind::kFile, "the voxel '", word.substr(0, kWidestNumber), "' is no ",
               payload.dtype);
        std::memcpy(&bytes.view[k * sizeof(T)], &*number, sizeof(T));
      }
    }
  });
  return bytes;
}

/// The `needed` bytes of voxels in the contents of one file.
Bytes decode(Bytes data, const Payload& payload, std::size_t needed,
             std::vector<std::string>& warnings) {
  std::string_view rest = data.text();
  for (std::int64_t k = 0; k < payload.skipped_lines && !rest.empty(); ++k) take_line(rest);
  data = skip(data.from(data.view.size() - rest.size()), payload.skipped_bytes, needed);
  if (payload.encoding == Encoding::kDeflate) return inflate_voxels(data, payload, needed);
  if (payload.encoding == Encoding::kBzip2) return from_bzip2(data.text(), payload, needed);
  if (payload.encoding == Encoding::kHex) data = from_hex(data.text());
  if (payload.encoding == Encoding::kText) data = from_text(data.text(), payload, needed);

  const std::size_t held = data.view.size();
  if (held < needed) fail_short(payload, needed, held);
  const bool is_raw = payload.encoding == Encoding::kRaw;
  if (held <= needed + (is_raw ? kHarmlessSurplus : 0)) return data.first(needed);
  const std::string surplus = describe_surplus(payload, needed, std::to_string(held));
  // Raw voxels may be part of a larger file. Others were encoded for this very header.
  if (!is_raw) fail(ErrorKind::kFile, surplus);
  warnings.push_back(surplus);
  // A copy, or the image would keep that whole file in memory.
  Bytes voxels = Bytes::allocate(needed);
  std::ranges::copy(data.view.first(needed), voxels.view.begin());
  return voxels;
}

/// One aligned block.
Bytes joined(const std::vector<Bytes>& parts, int alignment) {
  const Bytes& first = parts.front();
  if (parts.size() == 1 && std::bit_cast<std::uintptr_t>(first.view.data()) % alignment == 0)
    return first;
  const Bytes whole = Bytes::allocate(parts.size() * first.view.size());
  auto next = whole.view.begin();
  for (const Bytes& part : parts) next = std::ranges::copy(part.view, next).out;
  return whole;
}

}  // namespace

DataFiles data_files(const fs::path& path, std::string_view field, std::string_view later_lines) {
  const fs::path folder = path.parent_path();
  std::vector<std::string> names;
  if (std::string_view words = field; take_word(words) == "LIST") {
    while (!trimmed(later_lines).empty()) names.emplace_back(trimmed(take_line(later_lines)));
  } else if (DataFiles numbered = numbered_files(folder, field); numbered.count > 0) {
    return numbered;
  } else if (!field.empty()) {
    names.emplace_back(field);
  }
  if (names.empty()) fail(ErrorKind::kFile, "cut short: the header names no data file");
  return {.count = std::ssize(names), .path_of = [=](std::int64_t k) { return folder / names[k]; }};
}

Tensor read_payload(const Payload& payload, const ReadRequest& request,
                    std::vector<std::string>& warnings) {
  const std::size_t total = bytes_claimed(payload.shape, payload.dtype, payload.components);
  // Each file must hold whole rows, slices or volumes.
  const std::int64_t count = std::max<std::int64_t>(payload.files.count, 1);
  std::int64_t blocks = 1;
  for (int axis = payload.shape.size() - 1; axis >= 0 && blocks < count; --axis)
    blocks *= payload.shape[axis];
  if (blocks % count != 0)
    fail(ErrorKind::kFile, count, " data files cannot share the shape ", payload.shape);

  std::vector<Bytes> parts;
  if (payload.files.count == 0) parts.push_back(decode(payload.attached, payload, total, warnings));
  for (std::int64_t k = 0; k < payload.files.count; ++k) {
    const fs::path file = payload.files.path_of(k);
    request.announce_read(file);
    within("its data file " + file.filename().string(),
           [&] { parts.push_back(decode(read_file(file), payload, total / count, warnings)); });
  }
  const Bytes voxels = joined(parts, size_of(payload.dtype));
  if (payload.encoding != Encoding::kText &&
      payload.big_endian != (std::endian::native == std::endian::big)) {
    swap_byte_order(voxels.view, size_of(payload.dtype));
  }
  return as_voxels(voxels, payload.dtype, payload.shape, payload.components);
}

}  // namespace voxaug::detail::itk_io
