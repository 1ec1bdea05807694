#include "voxaug/formats/nifti_header.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "voxaug/formats/byte_reader.h"
#include "voxaug/formats/bytes.h"
#include "voxaug/formats/file.h"
#include "voxaug/formats/nifti.h"

namespace voxaug::detail {
namespace {

using enum DType;
using Version = NiftiHeader::Version;

/// No field is a boolean, so that one-byte type is free to stand for characters.
constexpr DType kText = kBool;

struct Field {
  std::string_view name;
  DType dtype = kText;
  int count = 1;
  std::size_t offset = 0;

  constexpr std::size_t size() const { return static_cast<std::size_t>(count) * size_of(dtype); }
  constexpr std::size_t end() const { return offset + size(); }
};

/// Lays the fields end to end.
template <std::size_t kCount>
consteval std::array<Field, kCount> packed(std::array<Field, kCount> fields) {
  for (std::size_t k = 1; k < kCount; ++k) fields[k].offset = fields[k - 1].end();
  return fields;
}

// clang-format off
constexpr auto kNifti1 = packed(std::to_array<Field>({
    {"sizeof_hdr", kInt32},
    {"data_type", kText, 10}, {"db_name", kText, 18},
    {"extents", kInt32}, {"session_error", kInt16}, {"regular", kText},
    {"dim_info", kUInt8}, {"dim", kInt16, 8},
    {"intent_p1", kFloat32}, {"intent_p2", kFloat32}, {"intent_p3", kFloat32},
    {"intent_code", kInt16},
    {"datatype", kInt16}, {"bitpix", kInt16},
    {"slice_start", kInt16},
    {"pixdim", kFloat32, 8},
    {"vox_offset", kFloat32},
    {"scl_slope", kFloat32}, {"scl_inter", kFloat32},
    {"slice_end", kInt16}, {"slice_code", kUInt8},
    {"xyzt_units", kUInt8},
    {"cal_max", kFloat32}, {"cal_min", kFloat32},
    {"slice_duration", kFloat32}, {"toffset", kFloat32},
    {"glmax", kInt32}, {"glmin", kInt32},
    {"descrip", kText, 80}, {"aux_file", kText, 24},
    {"qform_code", kInt16}, {"sform_code", kInt16},
    {"quatern_b", kFloat32}, {"quatern_c", kFloat32}, {"quatern_d", kFloat32},
    {"qoffset_x", kFloat32}, {"qoffset_y", kFloat32}, {"qoffset_z", kFloat32},
    {"srow_x", kFloat32, 4}, {"srow_y", kFloat32, 4}, {"srow_z", kFloat32, 4},
    {"intent_name", kText, 16},
    {"magic", kText, 4},
}));

constexpr auto kNifti2 = packed(std::to_array<Field>({
    {"sizeof_hdr", kInt32},
    {"magic", kText, 4}, {"eol_check", kInt8, 4},
    {"datatype", kInt16}, {"bitpix", kInt16},
    {"dim", kInt64, 8},
    {"intent_p1", kFloat64}, {"intent_p2", kFloat64}, {"intent_p3", kFloat64},
    {"pixdim", kFloat64, 8},
    {"vox_offset", kInt64},
    {"scl_slope", kFloat64}, {"scl_inter", kFloat64},
    {"cal_max", kFloat64}, {"cal_min", kFloat64},
    {"slice_duration", kFloat64}, {"toffset", kFloat64},
    {"slice_start", kInt64}, {"slice_end", kInt64},
    {"descrip", kText, 80}, {"aux_file", kText, 24},
    {"qform_code", kInt32}, {"sform_code", kInt32},
    {"quatern_b", kFloat64}, {"quatern_c", kFloat64}, {"quatern_d", kFloat64},
    {"qoffset_x", kFloat64}, {"qoffset_y", kFloat64}, {"qoffset_z", kFloat64},
    {"srow_x", kFloat64, 4}, {"srow_y", kFloat64, 4}, {"srow_z", kFloat64, 4},
    {"slice_code", kInt32}, {"xyzt_units", kInt32},
    {"intent_code", kInt32}, {"intent_name", kText, 16},
    {"dim_info", kUInt8},
    {"unused_str", kText, 15},
}));
// clang-format on

constexpr std::uint32_t kNifti1Size = 348;
constexpr std::uint32_t kNifti2Size = 540;
static_assert(kNifti1.back().end() == kNifti1Size && kNifti2.back().end() == kNifti2Size);

/// NIfTI-2 stores these so that a transfer in text mode, which rewrites line ends, is noticed.
constexpr std::string_view kLineEnds = "\r\n\x1A\n";

std::span<const Field> fields_of(Version version) {
  if (version == Version::kOne) return kNifti1;
  return kNifti2;
}

const Field& find_field(Version version, std::string_view name, int index = 0) {
  const std::span<const Field> fields = fields_of(version);
  const auto field = std::ranges::find(fields, name, &Field::name);
  require(field != fields.end() && index < field->count, "no header field ", name, '[', index, ']');
  return *field;
}

std::string magic_of(Version version, bool is_pair) {
  return {'n', is_pair ? 'i' : '+', version == Version::kOne ? '1' : '2', '\0'};
}

// Scalars come first, so that a search by element type finds them and not a colour.
constexpr auto kSupported = std::to_array<NiftiDatatype>({
    {2, kUInt8},
    {4, kInt16},
    {8, kInt32},
    {16, kFloat32},
    {64, kFloat64},
    {256, kInt8},
    {512, kUInt16},
    {768, kUInt32},
    {1024, kInt64},
    {1280, kUInt64},
    {128, kUInt8, 3},
    {2304, kUInt8, 4},
});

constexpr auto kUnsupported = std::to_array<std::pair<int, const char*>>({
    {1, "one-bit"},
    {32, "complex64"},
    {1536, "float128"},
    {1792, "complex128"},
    {2048, "complex256"},
});

}  // namespace

NiftiHeader NiftiHeader::blank(Version version, bool is_pair) {
  NiftiHeader header(version);
  header.set("sizeof_hdr", static_cast<double>(header.bytes().size()));
  header.set_text("magic", magic_of(version, is_pair));
  if (version == Version::kTwo) header.set_text("eol_check", kLineEnds);
  return header;
}

NiftiHeader NiftiHeader::parse(std::span<const std::byte> file, bool is_pair) {
  const auto require_size = [file](std::size_t size) {
    if (file.size() >= size) return;
    fail(ErrorKind::kFile, "cut short: ", file.size(), " bytes are too few for a NIfTI header");
  };
  require_size(kNifti1Size);

  // The header opens with its own size, which gives away both the version and the byte order.
  const auto is_known = [](std::uint32_t size) {
    return size == kNifti1Size || size == kNifti2Size;
  };
  std::uint32_t size = 0;
  std::memcpy(&size, file.data(), sizeof(size));
  const bool swapped = !is_known(size);
  if (swapped) size = __builtin_bswap32(size);
  if (!is_known(size)) fail(ErrorKind::kFile, "not a NIfTI file");
  require_size(size);

  NiftiHeader header(size == kNifti1Size ? Version::kOne : Version::kTwo);
  std::ranges::copy(file.first(size), header.bytes_.begin());
  header.swapped_ = swapped;
  if (swapped) {
    for (const Field& field : fields_of(header.version_)) {
      swap_byte_order({&header.bytes_[field.offset], field.size()}, size_of(field.dtype));
    }
  }
  if (is_pair && header.lacks_signature()) header.take_as_analyze(file);
  header.check_signature();
  return header;
}

std::span<const std::byte> NiftiHeader::bytes() const {
  return std::span(bytes_).first(fields_of(version_).back().end());
}

double NiftiHeader::get(std::string_view name, int index) const {
  const Field& field = find_field(version_, name, index);
  return visit_dtype(field.dtype, [&]<class T>(T value) {
    std::memcpy(&value, &bytes_[field.offset + (index * sizeof(T))], sizeof(T));
    if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(value);
    return 0.0;  // No field is a 16-bit float.
  });
}

void NiftiHeader::set(std::string_view name, int index, double value) {
  const Field& field = find_field(version_, name, index);
  visit_dtype(field.dtype, [&]<class T>(T stored) {
    if constexpr (std::is_arithmetic_v<T>) stored = static_cast<T>(value);
    std::memcpy(&bytes_[field.offset + (index * sizeof(T))], &stored, sizeof(T));
  });
}

Value::Dict NiftiHeader::numeric_fields() const {
  Value::Dict result;
  for (const Field& field : fields_of(version_)) {
    if (field.dtype == kText) continue;
    Tensor values = Tensor::empty(field.count == 1 ? Dims{} : Dims{field.count}, field.dtype);
    std::memcpy(values.data(), &bytes_[field.offset], field.size());
    result.emplace_back(field.name, std::move(values));
  }
  return result;
}

std::string_view NiftiHeader::text(std::string_view name) const {
  const Field& field = find_field(version_, name);
  return {reinterpret_cast<const char*>(&bytes_[field.offset]), field.size()};
}

void NiftiHeader::set_text(std::string_view name, std::string_view value) {
  const Field& field = find_field(version_, name);
  value.copy(reinterpret_cast<char*>(&bytes_[field.offset]), field.size());
}

bool NiftiHeader::lacks_signature() const {
  // One that is damaged in one place still shows, and its forms must not be dropped.
  const std::string_view magic = text("magic");
  const std::array matches{magic[0] == 'n', magic[1] == 'i' || magic[1] == '+', magic[2] == '1'};
  return version_ == Version::kOne && std::ranges::count(matches, true) < 2;
}

void NiftiHeader::take_as_analyze(std::span<const std::byte> file) {
  const std::size_t forms = find_field(version_, "qform_code").offset;
  ByteReader reader(file.subspan(forms), swapped_ != (std::endian::native == std::endian::big));
  Analyze analyze{.orientation = static_cast<int>(reader.number(1))};
  for (std::int64_t& index : analyze.origin) index = static_cast<std::int16_t>(reader.number(2));
  analyze_ = analyze;
  std::ranges::fill(std::span(bytes_).subspan(forms), std::byte{0});
  for (const char* name : {"intent_code", "xyzt_units"}) set(name, 0);
  set_text("magic", magic_of(version_, /*is_pair=*/true));
}

void NiftiHeader::check_signature() {
  // Either magic will do: as in nibabel, the file's name decides whether it is half of a pair.
  const std::string_view magic = text("magic");
  if (magic != magic_of(version_, false) && magic != magic_of(version_, true))
    fail(ErrorKind::kFile, "not a NIfTI file, or its magic string is damaged");
  if (version_ == Version::kOne) return;
  const std::string_view line_ends = text("eol_check");
  const bool is_unset = line_ends.find_first_not_of('\0') == std::string_view::npos;
  if (!is_unset && line_ends != kLineEnds) {
    fail(ErrorKind::kFile, "the file is damaged, probably by a conversion of line ends");
  }
  set_text("eol_check", kLineEnds);
}

NiftiDatatype NiftiDatatype::from_code(std::int64_t code) {
  for (const NiftiDatatype& datatype : kSupported) {
    if (datatype.code == code) return datatype;
  }
  for (const auto& [refused, name] : kUnsupported) {
    if (refused == code) fail(ErrorKind::kUnsupported, name, " voxels are not supported");
  }
  fail(ErrorKind::kFile, "the header has the unknown datatype ", code);
}

NiftiDatatype NiftiDatatype::of(DType dtype) {
  return *std::ranges::find(kSupported, dtype, &NiftiDatatype::dtype);
}

bool is_nifti_path(const std::filesystem::path& path) {
  std::string name = lower_case(path.string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".nii") || name.ends_with(".hdr") || name.ends_with(".img");
}

NiftiFiles NiftiFiles::named(const std::filesystem::path& path) {
  constexpr std::size_t kSuffixLength = 4;
  const std::string name = path.string();
  NiftiFiles files{.header = path, .voxels = path, .gzipped = lower_case(name).ends_with(".gz")};
  const std::size_t start = name.size() - (files.gzipped ? 3 : 0) - kSuffixLength;
  const std::string suffix = name.substr(start, kSuffixLength);
  const auto partner = [&](const char* partner_suffix) {
    return std::string(name).replace(start, kSuffixLength, partner_suffix);
  };
  if (lower_case(suffix) == ".hdr") files.voxels = partner(suffix == ".HDR" ? ".IMG" : ".img");
  if (lower_case(suffix) == ".img") files.header = partner(suffix == ".IMG" ? ".HDR" : ".hdr");
  return files;
}

}  // namespace voxaug::detail
