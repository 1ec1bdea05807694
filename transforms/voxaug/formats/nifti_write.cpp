#include <algorithm>
#include <limits>

#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/nifti_geometry.h"
#include "voxaug/formats/nifti_header.h"
#include "voxaug/formats/stored_image.h"

namespace voxaug::detail {
namespace {

constexpr int kMillimetresCode = 2;

void check_storable(const Tensor& voxels) {
  require(voxels.device().is_host(), "the voxels must be on the host, got ", voxels.device());
  require(voxels.rank() >= 1 && voxels.rank() <= NiftiHeader::kMaxAxes,
          "NIfTI holds 1 to 7 axes, got the shape ", voxels.shape());
  require(std::ranges::min(voxels.shape()) > 0, "cannot write an empty array, got the shape ",
          voxels.shape());
}

NiftiHeader::Version version_for(const Dims& shape) {
  const bool is_long = std::ranges::max(shape) > std::numeric_limits<std::int16_t>::max();
  // In NIfTI-1, readers take this shape for FreeSurfer's list of 163,842 vertices.
  const bool is_reserved =
      shape.size() >= 3 && Dims{shape[0], shape[1], shape[2]} == Dims{27307, 1, 6};
  return is_long || is_reserved ? NiftiHeader::Version::kTwo : NiftiHeader::Version::kOne;
}

NiftiHeader describe(const Tensor& voxels, const Affine& affine, bool is_pair) {
  const Dims& shape = voxels.shape();
  const auto datatype = NiftiDatatype::of(stored_dtype(voxels.dtype()));
  NiftiHeader header = NiftiHeader::blank(version_for(shape), is_pair);
  header.set("dim", 0, shape.size());
  for (int axis = 0; axis < NiftiHeader::kMaxAxes; ++axis) {
    header.set("dim", axis + 1, axis < shape.size() ? static_cast<double>(shape[axis]) : 1);
    header.set("pixdim", axis + 1, 1);
  }
  header.set("datatype", datatype.code);
  header.set("bitpix", 8 * datatype.bytes());
  header.set("vox_offset", is_pair ? 0 : static_cast<double>(header.first_voxel_offset()));
  header.set("scl_slope", 1);
  header.set("xyzt_units", kMillimetresCode);
  write_affine(header, affine);
  return header;
}

}  // namespace

void write_nifti(const std::filesystem::path& path, const Tensor& voxels, const Affine& affine) {
  const NiftiFiles files = NiftiFiles::named(path);
  check_storable(voxels);
  const NiftiHeader header = describe(voxels, affine, files.is_pair());
  // The zeros left between the header and the voxels say that it has no extensions.
  const std::size_t offset = header.first_voxel_offset();
  const Bytes contents = in_fortran_order(voxels, offset);
  std::ranges::copy(header.bytes(), contents.view.begin());
  std::vector<Bytes> members;
  const auto packed = [&](const Bytes& part) {
    if (!files.gzipped) return Parts{part.view};
    Parts parts;
    for (Bytes& member : gzip_members(part.view))
      parts.emplace_back(members.emplace_back(std::move(member)).view);
    return parts;
  };
  if (files.is_pair()) {
    write_pair(files.header, packed(contents.first(offset)), files.voxels,
               packed(contents.from(offset)));
  } else {
    write_file(files.header, packed(contents));
  }
}

}  // namespace voxaug::detail
