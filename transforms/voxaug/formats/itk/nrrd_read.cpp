// ITK's NrrdIO parses the header. It is given that as text, so that it opens no file itself.

#include <NrrdIO.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/itk/image_io.h"
#include "voxaug/formats/itk/payload.h"
#include "voxaug/formats/placement.h"
#include "voxaug/formats/text.h"

namespace voxaug::detail::itk_io {
namespace {

struct Header {
  std::unique_ptr<Nrrd, decltype(&nrrdNuke)> array{nrrdNew(), nrrdNuke};
  std::unique_ptr<NrrdIoState, decltype(&nrrdIoStateNix)> storage{nrrdIoStateNew(), nrrdIoStateNix};
};

/// Notes where the voxels are, and gives the other lines of the header.
std::string split_header(const std::filesystem::path& path, const Bytes& contents,
                         Payload& payload) {
  std::string_view rest = contents.text();
  if (!rest.starts_with("NRRD")) fail(ErrorKind::kFile, "not a NRRD file");
  std::string header;
  while (!rest.empty()) {
    const std::string_view line = take_line(rest);
    if (line.empty()) {
      payload.attached = contents.from(contents.view.size() - rest.size());
      return header;
    }
    const std::size_t colon = line.find(": ");
    const std::string name = lower_case(std::string(line.substr(0, colon)));
    if (colon == std::string_view::npos || (name != "data file" && name != "datafile")) {
      header.append(line).push_back('\n');
      continue;
    }
    std::string_view field = trimmed(line.substr(colon + 1));
    payload.files = data_files(path, field, rest);
    if (take_word(field) == "LIST") break;
  }
  if (payload.files.count == 0)
    fail(ErrorKind::kFile,
         "cut short: the header is followed by no voxels, and names no data file");
  return header;
}

Header parse(const std::string& text) {
  if (text.find('\0') != std::string::npos)
    fail(ErrorKind::kFile, "the header is damaged: it holds a null character");
  const LibraryLock lock;
  Header header;
  header.storage->skipData = 1;
  if (nrrdStringRead(header.array.get(), text.c_str(), header.storage.get()) == 0) return header;
  // A line for each caller, ending with the cause: "[nrrd] function: cause".
  const std::unique_ptr<char, decltype(&std::free)> trace(biffGetDone(NRRD), std::free);
  std::string_view cause = trimmed(trace.get());
  cause.remove_prefix(cause.rfind('\n') + 1);
  fail(ErrorKind::kFile, "the header is damaged: ", trimmed(cause.substr(cause.find(':') + 1)));
}

DType dtype_of(const Nrrd& array) {
  switch (array.type) {
    case nrrdTypeChar: return DType::kInt8;
    case nrrdTypeUChar: return DType::kUInt8;
    case nrrdTypeShort: return DType::kInt16;
    case nrrdTypeUShort: return DType::kUInt16;
    case nrrdTypeInt: return DType::kInt32;
    case nrrdTypeUInt: return DType::kUInt32;
    case nrrdTypeLLong: return DType::kInt64;
    case nrrdTypeULLong: return DType::kUInt64;
    case nrrdTypeFloat: return DType::kFloat32;
    case nrrdTypeDouble: return DType::kFloat64;
    default: fail(ErrorKind::kUnsupported, "voxels of the type 'block' are not supported");
  }
}

Payload::Encoding encoding_of(const NrrdIoState& storage) {
  if (storage.encoding == nrrdEncodingRaw) return Payload::Encoding::kRaw;
  if (storage.encoding == nrrdEncodingGzip) return Payload::Encoding::kDeflate;
  if (storage.encoding == nrrdEncodingBzip2) return Payload::Encoding::kBzip2;
  if (storage.encoding == nrrdEncodingAscii) return Payload::Encoding::kText;
  if (storage.encoding == nrrdEncodingHex) return Payload::Encoding::kHex;
  fail(ErrorKind::kUnsupported, "the ", storage.encoding->name,
       " encoding is not supported; save the file with gzip or raw");
}

void describe_storage(const Header& header, Payload& payload) {
  const Nrrd& array = *header.array;
  const NrrdIoState& storage = *header.storage;
  if (array.dim > kMaxRank)
    fail(ErrorKind::kUnsupported, "an array can have at most ", kMaxRank, " axes, got ", array.dim);
  for (const NrrdAxisInfo& axis : std::span(array.axis, array.dim))
    payload.shape.push_back(static_cast<std::int64_t>(axis.size));
  payload.dtype = dtype_of(array);
  payload.encoding = encoding_of(storage);
  payload.big_endian = storage.endian == airEndianBig;
  payload.skipped_lines = storage.lineSkip;
  const bool is_compressed = payload.encoding == Payload::Encoding::kDeflate ||
                             payload.encoding == Payload::Encoding::kBzip2;
  (is_compressed ? payload.skipped_inflated_bytes : payload.skipped_bytes) = storage.byteSkip;
}

/// The first three coordinates, with zeros for those that the file does not give.
Vector3 in_space(const Nrrd& array, const double* coordinates) {
  Vector3 vector{};
  if (!std::isnan(coordinates[0]))
    std::copy_n(coordinates, std::min(array.spaceDim, 3U), vector.begin());
  return vector;
}

bool has_directions(const Nrrd& array) {
  return array.spaceDim > 0 &&
         std::ranges::any_of(std::span(array.axis, array.dim), [](const NrrdAxisInfo& axis) {
           return !std::isnan(axis.spaceDirection[0]);
         });
}

/// The first three axes that have a direction in space, or else that are not a list of values.
Dims spatial_axes(const Nrrd& array) {
  Dims axes;
  for (unsigned k = 0; k < array.dim && axes.size() < 3; ++k) {
    const NrrdAxisInfo& axis = array.axis[k];
    const bool is_time = axis.kind == nrrdKindTime ||
                         (array.spaceDim > 3 && in_space(array, axis.spaceDirection) == Vector3{});
    const bool is_domain = axis.kind == nrrdKindUnknown || nrrdKindIsDomain(axis.kind) != 0;
    if (has_directions(array) ? !std::isnan(axis.spaceDirection[0]) && !is_time
                              : is_domain && !is_time)
      axes.push_back(k);
  }
  if (axes.empty()) fail(ErrorKind::kUnsupported, "none of its axes lies in space");
  return axes;
}

/// Before NRRD had directions, an axis had a spacing, or the positions of its ends.
void place_plain_axis(const NrrdAxisInfo& axis, int k, Affine& affine) {
  const bool ends_on_voxels = axis.center == nrrdCenterNode;
  const double steps = static_cast<double>(axis.size) - (ends_on_voxels ? 1 : 0);
  const double spacing = std::isnan(axis.spacing) ? (axis.max - axis.min) / steps : axis.spacing;
  affine(k, k) = std::isfinite(spacing) ? spacing : 1;
  if (!std::isnan(axis.min)) affine(k, 3) = axis.min + (ends_on_voxels ? 0 : affine(k, k) / 2);
}

Affine affine_of(const Nrrd& array, const Dims& axes) {
  Affine affine;
  set_column(affine, 3, in_space(array, array.spaceOrigin));
  for (int k = 0; k < axes.size(); ++k) {
    const NrrdAxisInfo& axis = array.axis[axes[k]];
    if (has_directions(array)) {
      set_column(affine, k, in_space(array, axis.spaceDirection));
    } else {
      place_plain_axis(axis, k, affine);
    }
  }
  if (axes.size() == 2 && (affine(2, 0) != 0 || affine(2, 1) != 0))
    set_column(affine, 2, normal_of(affine));
  check_placement(affine);
  switch (array.space) {
    case nrrdSpaceRightAnteriorSuperior:
    case nrrdSpaceRightAnteriorSuperiorTime: return affine;
    case nrrdSpaceLeftAnteriorSuperior:
    case nrrdSpaceLeftAnteriorSuperiorTime: return swap_lps_and_ras(affine, 1);  // Only x differs.
    default: return swap_lps_and_ras(affine, axes.size());  // ITK takes any other space for LPS.
  }
}

}  // namespace

StoredImage read_nrrd(const ReadRequest& request) {
  Payload payload;
  const Header header = parse(split_header(request.path, read_file(request.path), payload));
  describe_storage(header, payload);
  const Nrrd& array = *header.array;
  Dims order = spatial_axes(array);

  StoredImage image{
      .spatial_rank = order.size(), .affine = affine_of(array, order), .reader = ImageReader::kItk};
  for (int axis = 0; axis < payload.shape.size(); ++axis) {
    if (std::ranges::find(order, axis) == order.end()) order.push_back(axis);
  }
  image.voxels = read_payload(payload, request, image.warnings).permute(order);
  for (std::size_t k = 0; k < nrrdKeyValueSize(&array); ++k)
    image.header.emplace_back(array.kvp[2 * k], array.kvp[(2 * k) + 1]);
  return image;
}

}  // namespace voxaug::detail::itk_io
