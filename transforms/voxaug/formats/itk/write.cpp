// Writes NRRD and MetaImage. ITK's writers are not used: they write in place, so that a failure
// leaves half a file, and MetaIO does not notice a full disk.

#include <algorithm>
#include <array>
#include <bit>

#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/placement.h"
#include "voxaug/formats/stored_image.h"
#include "voxaug/formats/text.h"

namespace voxaug::detail::itk_io {
namespace {

namespace fs = std::filesystem;

constexpr bool kIsBigEndian = std::endian::native == std::endian::big;

struct TypeNames {
  DType dtype;
  std::string_view nrrd;
  std::string_view metaimage;
};

const TypeNames& type_holding(DType dtype) {
  static constexpr std::array<TypeNames, 10> kTypes{{
      {DType::kUInt8, "uint8", "MET_UCHAR"},
      {DType::kInt8, "int8", "MET_CHAR"},
      {DType::kUInt16, "uint16", "MET_USHORT"},
      {DType::kInt16, "int16", "MET_SHORT"},
      {DType::kUInt32, "uint32", "MET_UINT"},
      {DType::kInt32, "int32", "MET_INT"},
      {DType::kUInt64, "uint64", "MET_ULONG_LONG"},
      {DType::kInt64, "int64", "MET_LONG_LONG"},
      {DType::kFloat32, "float", "MET_FLOAT"},
      {DType::kFloat64, "double", "MET_DOUBLE"},
  }};
  return *std::ranges::find(kTypes, stored_dtype(dtype), &TypeNames::dtype);
}

/// An array with as many axes as its place in the world needs.
struct Volume {
  Tensor voxels;
  int spatial_rank = 3;
  Affine to_lps;
};

Volume place(Tensor voxels, const Affine& affine) {
  require(voxels.rank() >= 1 && voxels.rank() < kMaxRank, "a file holds 1 to ", kMaxRank - 1,
          " axes, got the shape ", voxels.shape());
  require(voxels.size() > 0, "cannot write an empty array, got the shape ", voxels.shape());
  require(is_regular(affine), "the affine ", affine, " is singular or not finite");
  require(affine.restricted(3) == affine, "the last row of the affine must be 0, 0, 0, 1");
  // For ITK, a file of two axes lies in a world of two. A slice elsewhere needs a third.
  while (affine.restricted(std::min(voxels.rank(), 3)) != affine)
    voxels = voxels.unsqueeze(voxels.rank());
  const int spatial_rank = std::min(voxels.rank(), 3);
  return {.voxels = std::move(voxels),
          .spatial_rank = spatial_rank,
          .to_lps = swap_lps_and_ras(affine, spatial_rank)};
}

/// `item(0)` to `item(count - 1)`.
std::string listed(int count, const std::function<std::string(int)>& item,
                   std::string_view separator = " ") {
  std::string text;
  for (int k = 0; k < count; ++k) text.append(k > 0 ? separator : "").append(item(k));
  return text;
}

/// How a header names the data file beside it.
std::string data_field(const fs::path& data) {
  const std::string name = data.filename().string();
  require(name.find_first_of("%\n\r") == std::string::npos,
          "a header cannot name a data file that has '%' or a line break in its name");
  // Readers would take the one for a list of files, and drop the others.
  return name.starts_with("LIST") || name.find_first_of(" \t=:") == 0 ? "./" + name : name;
}

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

std::string nrrd_header(const Volume& volume) {
  const Dims& shape = volume.voxels.shape();
  const int spatial_rank = volume.spatial_rank;
  const auto vector = [&](int column) {
    return "(" +
           listed(
               spatial_rank, [&](int row) { return exact(volume.to_lps(row, column)); }, ",") +
           ")";
  };
  const auto size = [&](int axis) { return std::to_string(shape[axis]); };
  const auto direction = [&](int axis) { return axis < spatial_rank ? vector(axis) : "none"; };
  const auto kind = [&](int axis) { return axis < spatial_rank ? "domain" : "list"; };
  return concat("NRRD0004", "\ntype: ", type_holding(volume.voxels.dtype()).nrrd,
                "\ndimension: ", shape.size(),
                spatial_rank == 3 ? "\nspace: left-posterior-superior"
                                  : concat("\nspace dimension: ", spatial_rank),
                "\nsizes: ", listed(shape.size(), size),
                "\nspace directions: ", listed(shape.size(), direction),
                "\nkinds: ", listed(shape.size(), kind),
                "\nendian: ", kIsBigEndian ? "big" : "little",
                "\nencoding: gzip\nspace origin: ", vector(3), '\n');
}

/// All but the last field. The first `rank` axes are not channels.
std::string metaimage_header(const Volume& volume, int rank, std::size_t compressed_size) {
  const Dims& shape = volume.voxels.shape();
  const Affine& affine = volume.to_lps;
  const auto size = [&](int axis) { return std::to_string(shape[axis]); };
  const auto spacing = [&](int axis) { return exact(axis < 3 ? affine.spacing(axis) : 1); };
  const auto offset = [&](int row) { return exact(row < 3 ? affine(row, 3) : 0); };
  // The direction of each axis in turn. They need not be at right angles, so a shear is kept.
  const auto direction = [&](int entry) {
    const int axis = entry / rank;
    const int row = entry % rank;
    if (axis < 3 && row < 3) return exact(affine(row, axis) / affine.spacing(axis));
    return exact(axis == row ? 1 : 0);
  };
  return concat("ObjectType = Image\nNDims = ", rank,
                "\nBinaryData = True\nBinaryDataByteOrderMSB = ", kIsBigEndian ? "True" : "False",
                "\nCompressedData = True\nCompressedDataSize = ", std::to_string(compressed_size),
                "\nTransformMatrix = ", listed(rank * rank, direction),
                "\nOffset = ", listed(rank, offset), "\nElementSpacing = ", listed(rank, spacing),
                "\nDimSize = ", listed(rank, size),
                rank < shape.size() ? "\nElementNumberOfChannels = " + size(rank) : "",
                "\nElementType = ", type_holding(volume.voxels.dtype()).metaimage, '\n');
}

}  // namespace

void write_nrrd(const fs::path& path, const Tensor& voxels, const Affine& affine) {
  const Volume volume = place(voxels, affine);
  const Bytes payload = gzip(in_fortran_order(volume.voxels).view);
  if (lower_case(path.string()).ends_with(".nrrd")) {
    write_file(path, {bytes_of(nrrd_header(volume) + '\n'), payload.view});
    return;
  }
  const fs::path data = fs::path(path).replace_extension(".raw.gz");
  write_pair(path, {bytes_of(concat(nrrd_header(volume), "data file: ", data_field(data), '\n'))},
             data, {payload.view});
}

void write_metaimage(const fs::path& path, const Tensor& voxels, const Affine& affine) {
  const Volume volume = place(voxels, affine);
  // A fourth axis is stored as channels, which lie together, as in an image of vectors.
  const bool has_channels = volume.voxels.rank() == 4 && volume.voxels.shape()[3] > 1;
  const Bytes payload = zlib_compress(
      in_fortran_order(has_channels ? volume.voxels.permute({3, 0, 1, 2}) : volume.voxels).view);
  const std::string header =
      metaimage_header(volume, has_channels ? 3 : volume.voxels.rank(), payload.view.size());
  if (lower_case(path.string()).ends_with(".mha")) {
    write_file(path, {bytes_of(header + "ElementDataFile = LOCAL\n"), payload.view});
    return;
  }
  const fs::path data = fs::path(path).replace_extension(".zraw");
  write_pair(path, {bytes_of(concat(header, "ElementDataFile = ", data_field(data), '\n'))}, data,
             {payload.view});
}

}  // namespace voxaug::detail::itk_io
