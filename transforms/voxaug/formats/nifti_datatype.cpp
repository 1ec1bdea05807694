#include "voxaug/formats/nifti_datatype.h"

#include <algorithm>
#include <array>
#include <utility>

#include "voxaug/core/error.h"

namespace voxaug::detail {
namespace {

using enum DType;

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

NiftiDatatype NiftiDatatype::from_code(std::int64_t code) {
  for (const NiftiDatatype& datatype : kSupported) {
    if (datatype.code == code) return datatype;
  }
  for (const auto& [refused, name] : kUnsupported) {
    if (refused == code) fail(ErrorKind::kUnsupported, name, " voxels are not supported");
  }
  fail(ErrorKind::kFile, "the header has the unknown datatype ", code);
}

NiftiDatatype NiftiDatatype::holding(DType dtype) {
  if (dtype == kBool) dtype = kUInt8;
  if (dtype == kFloat16 || dtype == kBFloat16) dtype = kFloat32;
  return *std::ranges::find(kSupported, dtype, &NiftiDatatype::dtype);
}

}  // namespace voxaug::detail
