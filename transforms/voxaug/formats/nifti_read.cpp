#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>

#include "voxaug/formats/file.h"
#include "voxaug/formats/gzip.h"
#include "voxaug/formats/nifti.h"
#include "voxaug/formats/nifti_geometry.h"
#include "voxaug/formats/nifti_header.h"

namespace voxaug::detail {
namespace {

constexpr std::size_t kLongestHeader = 540;

/// Does `read()` on one of the image's files. An error says so if the caller named the other.
template <class Read>
auto within_file(const std::filesystem::path& file, const std::filesystem::path& named, Read read) {
  return within([&] { return file == named ? "" : "its partner " + file.filename().string(); },
                read);
}

/// The start of a gzipped file. A header that has the file to itself is read on to its checksum.
Bytes inflate_header(const Bytes& compressed, bool is_pair) {
  constexpr std::size_t kRoomForExtensions = 1 << 24;
  Inflater inflater(compressed.view, Framing::kGzip);
  Bytes start = inflater.take(kLongestHeader);
  if (is_pair) inflater.skip(kRoomForExtensions);
  return start;
}

/// FreeSurfer has two ways to fit a long list of vertices into NIfTI-1's 16-bit lengths.
void unfold_surface(Dims& shape, const NiftiHeader& header) {
  if (header.version() != NiftiHeader::Version::kOne || shape.size() < 3) return;
  const Dims spatial{shape[0], shape[1], shape[2]};
  if (spatial == Dims{-1, 1, 1}) {
    shape[0] = static_cast<std::int64_t>(header.get("glmin"));
  } else if (spatial == Dims{27307, 1, 6}) {
    shape[0] *= shape[2];
    shape[2] = 1;
  }
}

Dims shape_of(const NiftiHeader& header) {
  const double rank = header.get("dim", 0);
  if (rank < 1 || rank > NiftiHeader::kMaxAxes) {
    fail(ErrorKind::kFile, "the header claims ", rank, " axes, but NIfTI has 1 to 7");
  }
  Dims shape;
  for (int axis = 1; axis <= rank; ++axis) {
    const double length = header.get("dim", axis);
    if (std::abs(length) > kMaxAxisLength) {
      fail(ErrorKind::kFile, "the header claims an axis of ", length, " voxels");
    }
    shape.push_back(static_cast<std::int64_t>(length));
  }
  unfold_surface(shape, header);
  if (std::ranges::min(shape) < 1) {
    fail(ErrorKind::kFile, "the header claims the shape ", shape, ", which holds no voxels");
  }
  return shape;
}

/// Where the header says that the voxels lie in their file.
struct Extent {
  // A double cannot overflow here, and is exact for any size that a file can have.
  double offset = 0;
  double size = 0;

  std::size_t end() const { return static_cast<std::size_t>(std::min(offset + size, 0x1p53)); }
};

Extent locate_voxels(const NiftiHeader& header, bool is_pair, const Dims& shape,
                     const NiftiDatatype& datatype) {
  const double offset = std::trunc(header.get("vox_offset"));
  const std::size_t earliest = is_pair ? 0 : header.first_voxel_offset();
  if (!std::isfinite(offset) || offset < static_cast<double>(earliest)) {
    fail(ErrorKind::kFile, "vox_offset is ", offset, ", but voxels cannot start before byte ",
         earliest);
  }
  double size = datatype.bytes();
  for (const std::int64_t length : shape) size *= static_cast<double>(length);
  return {.offset = offset, .size = size};
}

/// Makes a tensor of the voxels where they lie in `contents`.
Tensor adopt_voxels(const Bytes& contents, std::size_t offset, const Dims& shape,
                    const NiftiDatatype& datatype, bool swapped) {
  const int element_size = size_of(datatype.dtype);
  const Bytes voxels = aligned_part(contents, offset, contents.view.size() - offset, element_size);
  if (swapped) swap_byte_order(voxels.view, element_size);
  return as_voxels(voxels, datatype.dtype, shape, datatype.components);
}

/// SPM may give the range of the values in the place of a slope.
void read_analyze_scaling(const NiftiHeader& header, StoredImage& image) {
  double slope = header.get("scl_slope");
  double intercept = header.get("scl_inter");
  if (slope == 0 || !std::isfinite(slope)) {
    const double stored_range = header.get("glmax") - header.get("glmin");
    slope = stored_range == 0 ? 0 : (header.get("cal_max") - header.get("cal_min")) / stored_range;
    intercept = header.get("cal_min") - (slope * header.get("glmin"));
  }
  if (slope == 0 || !std::isfinite(slope)) return;
  image.slope = slope;
  image.intercept = std::isfinite(intercept) ? intercept : 0;
}

/// SPM keeps an affine in a file of MATLAB's, which overrides the header.
void refuse_matlab_affine(std::filesystem::path header, const ReadRequest& request) {
  if (lower_case(header.extension()) == ".gz") header.replace_extension();
  const std::filesystem::path matrix = header.replace_extension(".mat");
  request.announce_read(matrix);
  if (std::error_code ignored; exists(matrix, ignored)) {
    fail(ErrorKind::kUnsupported, "its affine is in SPM's ", matrix.filename().string(),
         ", which is not read; convert it to NIfTI with nibabel");
  }
}

void read_scaling(const NiftiHeader& header, StoredImage& image) {
  const double slope = header.get("scl_slope");
  const double intercept = header.get("scl_inter");
  if (slope == 0 || !std::isfinite(slope)) return;
  if (!std::isfinite(intercept)) {
    fail(ErrorKind::kFile, "scl_slope is ", slope, ", but scl_inter is ", intercept);
  }
  image.slope = slope;
  image.intercept = intercept;
}

/// The fields as nibabel shows them: those that reading has used up are reset.
Value::Dict fields_after_reading(NiftiHeader header, const NiftiDatatype& datatype) {
  header.set("bitpix", 8 * datatype.bytes());
  header.set("vox_offset", 0);
  header.set("scl_slope", std::numeric_limits<double>::quiet_NaN());
  header.set("scl_inter", std::numeric_limits<double>::quiet_NaN());
  return header.numeric_fields();
}

/// All but the voxels.
StoredImage describe_image(NiftiHeader& header, const NiftiDatatype& datatype) {
  StoredImage image;
  repair_geometry(header, image.warnings);
  image.affine = read_affine(header, image.warnings);
  // The standard exempts colours from scaling.
  if (datatype.components == 1)
    (header.analyze() ? read_analyze_scaling : read_scaling)(header, image);
  image.header = fields_after_reading(header, datatype);
  return image;
}

}  // namespace

StoredImage read_nifti(const ReadRequest& request) {
  const std::filesystem::path& path = request.path;
  const NiftiFiles files = NiftiFiles::named(path);
  if (files.is_pair()) request.announce_read(path == files.header ? files.voxels : files.header);
  // The named file goes first, so that it is the one reported when both of a pair are missing.
  const Bytes named = files.gzipped ? read_file(path) : read_file(path, 0);
  const auto compressed = [&](const std::filesystem::path& file) {
    return file == path ? named : read_file(file);
  };

  const Bytes start = within_file(files.header, path, [&] {
    return files.gzipped ? inflate_header(compressed(files.header), files.is_pair())
                         : read_file(files.header, kLongestHeader);
  });
  NiftiHeader header = NiftiHeader::parse(start.view, files.is_pair());
  if (header.analyze()) refuse_matlab_affine(files.header, request);
  const auto datatype = NiftiDatatype::from_code(static_cast<int>(header.get("datatype")));
  const Dims shape = shape_of(header);

  StoredImage image = describe_image(header, datatype);

  const Extent extent = locate_voxels(header, files.is_pair(), shape, datatype);
  const Inflated contents = within_file(files.voxels, path, [&]() -> Inflated {
    if (files.gzipped)
      return inflate_claimed(compressed(files.voxels).view, Framing::kGzip, extent.end());
    const Bytes stored = read_file(files.voxels, extent.end());
    return {.bytes = stored, .held = stored.view.size()};
  });
  if (contents.held < extent.end()) {
    fail(ErrorKind::kFile, "cut short: ", datatype.dtype, " voxels of shape ", shape, " need ",
         std::setprecision(16), extent.offset + extent.size, " bytes, but ",
         files.is_pair() ? "the .img file holds " : "it holds ", contents.held);
  }
  if (!contents.is_verified) image.warnings.emplace_back(kUnverified);
  image.voxels = adopt_voxels(contents.bytes, static_cast<std::size_t>(extent.offset), shape,
                              datatype, header.is_swapped());
  // A vector's components are on the fifth axis, after one of time that ITK leaves out.
  if (request.options.reader == ImageReader::kItk && shape.size() == 5 && shape[3] == 1)
    image.voxels = image.voxels.select(3, 0);
  return image;
}

OpenedImage open_nifti(const std::filesystem::path& path) {
  NiftiHeader header = NiftiHeader::parse(read_file(path, kLongestHeader).view);
  const auto datatype = NiftiDatatype::from_code(static_cast<int>(header.get("datatype")));
  const Dims shape = shape_of(header);
  const Extent extent = locate_voxels(header, /*is_pair=*/false, shape, datatype);
  RawLayout layout{.offset = static_cast<std::size_t>(std::min(extent.offset, 0x1p53)),
                   .dtype = datatype.dtype,
                   .is_swapped = header.is_swapped(),
                   .shape = shape,
                   .reversed_axes = shape.size()};
  if (datatype.components > 1) layout.shape.push_back(datatype.components);
  return {.voxels = open_raw(path, layout), .facts = describe_image(header, datatype)};
}

}  // namespace voxaug::detail
