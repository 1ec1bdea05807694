#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <type_traits>

#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/dicom_slices.h"
#include "voxaug/formats/itk/handlers.h"
#include "voxaug/formats/itk/placement.h"

namespace voxaug::detail::itk_io {
namespace {

using dicom::File, dicom::Pixels, dicom::Slice, dicom::Tag;

std::vector<File> read_one(const std::filesystem::path& path) {
  if (!is_dicom_file(path)) fail(ErrorKind::kFile, "cut short, or not a DICOM file");
  std::vector<File> files{File::read(path)};
  if (files.front().tags.pixels() == nullptr)
    fail(ErrorKind::kFile, "cut short, or not an image: it has no pixels");
  return files;
}

bool is_scaled(const Slice& slice) { return slice.slope != 1 || slice.intercept != 0; }

/// As in ITK: the smallest integer type for all that the slices could hold, or else float64.
DType dtype_for(const std::vector<Slice>& slices) {
  const DType stored = slices.front().pixels->dtype();
  if (std::ranges::all_of(slices, [&](const Slice& slice) {
        return !is_scaled(slice) && slice.pixels->dtype() == stored;
      }))
    return stored;
  double lowest = 0;
  double highest = 0;
  for (const Slice& slice : slices) {
    if (is_floating(slice.pixels->dtype()) || std::trunc(slice.slope) != slice.slope ||
        std::trunc(slice.intercept) != slice.intercept)
      return DType::kFloat64;
    const auto [low, high] = slice.pixels->range();
    for (const double end : {low, high}) {
      lowest = std::min(lowest, (end * slice.slope) + slice.intercept);
      highest = std::max(highest, (end * slice.slope) + slice.intercept);
    }
  }
  using enum DType;
  for (const DType dtype : {kUInt8, kInt8, kUInt16, kInt16, kUInt32, kInt32}) {
    if (range_of(dtype).first <= lowest && highest <= range_of(dtype).second) return dtype;
  }
  return kFloat64;
}

/// Writes the values of a slice as `dtype`.
void fill(const Slice& slice, DType dtype, std::span<std::byte> out) {
  const Bytes stored = slice.pixels->decode(slice.frame);
  if (!is_scaled(slice) && slice.pixels->dtype() == dtype) {
    std::ranges::copy(stored.view, out.begin());
    return;
  }
  std::array<double, 1024> values;
  const std::size_t total = out.size() / size_of(dtype);
  for (std::size_t start = 0; start < total; start += values.size()) {
    const std::size_t count = std::min(values.size(), total - start);
    visit_dtype(slice.pixels->dtype(), [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        const T* from = reinterpret_cast<const T*>(stored.view.data()) + start;
        for (std::size_t k = 0; k < count; ++k)
          values[k] = (static_cast<double>(from[k]) * slice.slope) + slice.intercept;
      }
    });
    visit_dtype(dtype, [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        T* to = reinterpret_cast<T*>(out.data()) + start;
        for (std::size_t k = 0; k < count; ++k) to[k] = static_cast<T>(values[k]);
      }
    });
  }
}

Tensor decode_volume(const std::vector<Slice>& slices, const ReadRequest& request) {
  const DType dtype = dtype_for(slices);
  const Dims frame = slices.front().pixels->shape();
  const Bytes voxels = Bytes::allocate(Tensor::bytes_for(frame.with(0, std::ssize(slices)), dtype));
  const std::size_t size = voxels.view.size() / slices.size();
  request.parallel_for(std::ssize(slices), [&](std::int64_t k) {
    within([&] { return slices.size() == 1 ? "" : slices[k].name(); },
           [&] { fill(slices[k], dtype, voxels.view.subspan(k * size, size)); });
  });
  return as_voxels(voxels, dtype, {frame[1], frame[2], std::ssize(slices)}, frame[0]);
}

/// Whether the reader would give the slices against their normal. The frames of one file keep their
/// direction, and pydicom's reader goes by the numbers of the files.
bool runs_backwards(const Slice& first, const Slice& last, ImageReader reader) {
  if (first.file == last.file) return first.frame > last.frame;
  return reader == ImageReader::kPydicom && first.file->tags.number(Tag::kInstanceNumber) >
                                                last.file->tags.number(Tag::kInstanceNumber);
}

void warn_of_conventions(const dicom::DataSet& tags, std::vector<std::string>& warnings) {
  if (tags.text(Tag::kImageType).find("MOSAIC") != std::string_view::npos) {
    warnings.emplace_back("it is a Siemens mosaic, whose slices stay tiled in one frame");
  }
  if (tags.find(Tag::kModalityTable) != nullptr)
    warnings.emplace_back("its modality lookup table is not applied");
}

}  // namespace

StoredImage read_dicom(const ReadRequest& request) {
  const bool is_series = is_folder(request.path);
  StoredImage image{.reader = request.options.reader == ImageReader::kPydicom
                                  ? ImageReader::kPydicom
                                  : ImageReader::kItk};
  const std::vector<File> files =
      is_series ? dicom::read_series(request, image.warnings) : read_one(request.path);
  std::deque<Pixels> pixels;
  std::vector<Slice> slices;
  for (const File& file : files) {
    try {
      add_slices(file,
                 pixels.emplace_back(file.tags, image.reader == ImageReader::kItk, image.warnings),
                 slices);
    } catch (const Error& error) {
      if (!is_series) throw;
      throw error.within(file.name);
    }
  }
  Affine affine = stack(slices, image.warnings);
  if (runs_backwards(slices.front(), slices.back(), image.reader)) reverse(slices, affine);
  image.voxels = decode_volume(slices, request);
  if (image.reader == ImageReader::kPydicom && slices.size() == 1) {
    image.voxels = image.voxels.select(2, 0);
    image.spatial_rank = 2;
    set_column(affine, 2, normal_of(affine));
  }
  image.affine = swap_lps_and_ras(affine);

  const dicom::DataSet& tags = slices.front().file->tags;
  warn_of_conventions(tags, image.warnings);
  if ((files.size() == 1 && image.reader == ImageReader::kItk) || request.options.series_meta)
    image.header = tags.to_header();
  return image;
}

}  // namespace voxaug::detail::itk_io
