#include <charconv>
#include <cstring>

#include "voxaug/formats/regions.h"

namespace voxaug::detail {
namespace {

/// What follows `name` in the header, which is a Python dictionary, from `opens` up to `closes`.
std::string_view npy_field(std::string_view header, std::string_view name, char opens,
                           char closes) {
  const std::size_t start = header.find(opens, header.find(':', header.find(name)));
  const std::size_t end = start == std::string_view::npos ? start : header.find(closes, start + 1);
  if (end == std::string_view::npos) fail(ErrorKind::kFile, "its header lacks ", name);
  return header.substr(start + 1, end - start - 1);
}

Dims npy_shape(std::string_view lengths) {
  Dims shape;
  // Python 2 ended each number with an L.
  for (std::size_t at = 0; (at = lengths.find_first_not_of(", L", at)) != std::string_view::npos;) {
    std::int64_t length = 0;
    const auto [end, error] = std::from_chars(&lengths[at], &lengths.back() + 1, length);
    if (error != std::errc()) fail(ErrorKind::kFile, "its header has the shape (", lengths, ")");
    shape.push_back(length);
    at = end - lengths.data();
  }
  return shape;
}

}  // namespace

DType parse_numpy_type(std::string_view description) {
  const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  for (int number = 0; number < kDTypeCount; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (dtype != DType::kBFloat16 && code == concat(name_of(dtype).front(), size_of(dtype)))
      return dtype;
  }
  fail(ErrorKind::kUnsupported, "its elements are of the type '", description,
       "', and so no real numbers");
}

Plan open_npy(const std::filesystem::path& path) {
  constexpr std::size_t kLongestNpyHeader = 1 << 16;
  const Bytes start = read_file(path, kLongestNpyHeader);
  const std::string_view text = start.text();
  if (text.size() < 12 || !text.starts_with("\x93NUMPY")) fail(ErrorKind::kFile, "not a .npy file");
  const std::size_t length_bytes = text[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &text[8], length_bytes);
  const std::string_view header = text.substr(8 + length_bytes, length);

  const bool has_fields = npy_field(header, "descr", ':', '\'').find('[') != std::string_view::npos;
  const std::string_view type = has_fields ? "record" : npy_field(header, "descr", '\'', '\'');
  const Dims shape = npy_shape(npy_field(header, "shape", '(', ')'));
  const bool is_fortran = npy_field(header, "fortran_order", ':', 'e').ends_with("Tru");
  return open_raw(path, {.offset = 8 + length_bytes + length,
                         .dtype = parse_numpy_type(type),
                         .is_swapped = type.starts_with('>'),
                         .shape = shape,
                         .reversed_axes = is_fortran ? shape.size() : 0});
}

}  // namespace voxaug::detail
