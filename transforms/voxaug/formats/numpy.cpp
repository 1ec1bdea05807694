#include "voxaug/formats/numpy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "voxaug/core/arguments.h"
#include "voxaug/formats/regions.h"
#include "voxaug/formats/zip.h"
#include "voxaug/plan/queue.h"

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

RawLayout npy_layout(std::string_view text) {
  if (text.size() < 12 || !text.starts_with("\x93NUMPY")) fail(ErrorKind::kFile, "not a .npy file");
  const std::size_t length_bytes = text[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &text[8], length_bytes);
  const std::string_view header = text.substr(8 + length_bytes, length);

  const bool has_fields = npy_field(header, "descr", ':', '\'').find('[') != std::string_view::npos;
  const std::string_view type = has_fields ? "record" : npy_field(header, "descr", '\'', '\'');
  const Dims shape = npy_shape(npy_field(header, "shape", '(', ')'));
  const bool is_fortran = npy_field(header, "fortran_order", ':', 'e').ends_with("Tru");
  return {.offset = 8 + length_bytes + length,
          .dtype = parse_numpy_type(type),
          .is_swapped = type.starts_with('>'),
          .shape = shape,
          .reversed_axes = is_fortran ? shape.size() : 0};
}

StoredImage array_in(const Bytes& contents) {
  const RawLayout layout = npy_layout(contents.text());
  const Dims& shape = layout.shape;
  if (shape.empty() || std::ranges::min(shape) == 0)
    fail(ErrorKind::kUnsupported, "its array has the shape ", shape, ", and so is no image");
  const std::size_t size = bytes_claimed(shape, layout.dtype);
  require_held(layout, layout.offset + size, contents.view.size());
  const Bytes voxels = aligned_part(contents, layout.offset, size, size_of(layout.dtype));
  if (layout.is_swapped) swap_byte_order(voxels.view, size_of(layout.dtype));
  if (layout.dtype == DType::kBool) {
    for (std::byte& flag : voxels.view) flag = static_cast<std::byte>(flag != std::byte{0});
  }
  return {.voxels = layout.reversed_axes > 0
                        ? as_voxels(voxels, layout.dtype, shape)
                        : Tensor(voxels.view.data(), layout.dtype, shape,
                                 Tensor::contiguous_strides(shape), Device::cpu(), voxels.owner),
          .reader = ImageReader::kNumpy};
}

std::string key_of(const ZipMember& member) {
  return member.name.substr(0, member.name.size() - (member.name.ends_with(".npy") ? 4 : 0));
}

/// Up to a multiple of 64 bytes.
std::string npy_header(const Dims& shape, DType dtype) {
  constexpr std::size_t kLead = 10;
  std::string lengths;
  for (const std::int64_t length : shape) lengths += std::to_string(length) + ", ";
  std::string text = concat("{'descr': '", std::endian::native == std::endian::little ? '<' : '>',
                            name_of(dtype).front(), size_of(dtype),
                            "', 'fortran_order': False, 'shape': (", lengths, ")}");
  text.append(63 - ((kLead + text.size()) % 64), ' ').push_back('\n');
  return concat("\x93NUMPY\1", '\0', static_cast<char>(text.size()),
                static_cast<char>(text.size() >> 8U), text);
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

StoredImage read_npy(const ReadRequest& request) { return array_in(read_file(request.path)); }

StoredImage read_npz(const ReadRequest& request) {
  require(request.options.npz_keys.size() == 1, "expected the name of one array");
  const std::string& key = request.options.npz_keys.front();
  const File archive = File::to_read(request.path);
  const std::vector<ZipMember> members = list_zip(archive);
  const auto member = std::ranges::find(members, key, key_of);
  if (member == members.end())
    fail(ErrorKind::kValue, "it has no array '", key, "', only ", encode(npz_keys(request.path)));
  return within("its array '" + key + "'", [&] { return array_in(member->read(archive)); });
}

std::vector<std::string> npz_keys(const std::filesystem::path& path) {
  std::vector<std::string> keys;
  for (const ZipMember& member : list_zip(File::to_read(path))) keys.push_back(key_of(member));
  if (keys.empty()) fail(ErrorKind::kFile, "it holds no array");
  return keys;
}

Plan open_npy(const std::filesystem::path& path) {
  constexpr std::size_t kLongestNpyHeader = 1 << 16;
  return open_raw(path, npy_layout(read_file(path, kLongestNpyHeader).text()));
}

void write_npy(const std::filesystem::path& path, const Tensor& voxels, const Affine& /*affine*/) {
  require(voxels.rank() > 0 && voxels.size() > 0, "cannot write an empty array, got the shape ",
          voxels.shape());
  const DType dtype = voxels.dtype() == DType::kBFloat16 ? DType::kFloat32 : voxels.dtype();
  Context context;
  Queue queue(context);
  Plan plan(voxels);
  plan.cast(queue, dtype);
  const Tensor dense = plan.read(queue);
  const std::string header = npy_header(dense.shape(), dtype);
  write_file(path, {std::as_bytes(std::span(header)), dense.footprint()});
}

}  // namespace voxaug::detail
