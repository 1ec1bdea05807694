#include <algorithm>
#include <deque>

#include "voxaug/formats/file.h"
#include "voxaug/formats/itk/dicom_segments.h"
#include "voxaug/formats/itk/dicom_slices.h"
#include "voxaug/formats/itk/handlers.h"

namespace voxaug::detail::itk_io {
namespace {

using dicom::File, dicom::Pixels, dicom::Slice, dicom::Slices, dicom::Tag;

std::vector<File> read_one(const std::filesystem::path& path) {
  if (!is_dicom_file(path)) fail(ErrorKind::kFile, "cut short, or not a DICOM file");
  std::vector<File> files{File::read(path)};
  if (files.front().tags.pixels() == nullptr && !files.front().has_contours())
    fail(ErrorKind::kFile, "cut short, or not an image: it has no pixels");
  return files;
}

void add_file(const File& file, const Pixels& pixels, const ReadOptions& options, Slices& slices,
              std::vector<std::string>& warnings) {
  add_slices(file, pixels, slices, warnings);
  if (file.tags.find(Tag::kModalityTable) != nullptr)
    dicom::warn_once(warnings, "its modality lookup table is not applied");
  if (!is_mosaic(file.tags) || pixels.frames() > 1) return;
  if (!options.unpack_mosaic) {
    dicom::warn_once(
        warnings,
        "it is a Siemens mosaic, whose slices stay tiled in one frame unless unpack_mosaic=True");
    return;
  }
  const Slices tiles = unpack_mosaic(slices.back(), warnings);
  slices.pop_back();
  slices.insert(slices.end(), tiles.begin(), tiles.end());
}

void require_places(const Slices& slices, std::vector<std::string>& warnings) {
  const auto lost = std::ranges::find(slices, false, &Slice::is_placed);
  if (lost == slices.end() || slices.size() == 1) return;
  if (slices.front().file != slices.back().file)
    fail(ErrorKind::kFile, lost->name(),
         " has no position, so it cannot be put among the other slices");
  warnings.emplace_back("its frames have no positions, so they are stacked in the stored order");
}

/// Whether the reader would give the slices against their normal. The frames and tiles of one file
/// keep their direction, and pydicom's reader goes by the numbers of the files.
bool runs_backwards(const Slice& first, const Slice& last, ImageReader reader) {
  const auto stored_at = [](const Slice& slice) {
    return std::tuple(slice.frame, slice.corner[1], slice.corner[0]);
  };
  if (first.file == last.file) return stored_at(first) > stored_at(last);
  return reader == ImageReader::kPydicom && first.file->tags.number(Tag::kInstanceNumber) >
                                                last.file->tags.number(Tag::kInstanceNumber);
}

void reverse(std::vector<Slices>& volumes, dicom::Stack& stack) {
  for (Slices& volume : volumes) std::ranges::reverse(volume);
  std::ranges::reverse(stack.sources);
  for (double& source : stack.sources)
    source = static_cast<double>(volumes.front().size() - 1) - source;
  set_column(stack.affine, 2, column_of(stack.affine, 2), -1);
  set_column(stack.affine, 3, column_of(volumes.front().front().affine, 3));
}

/// Returns the file of the first slice.
const File& read_slices(const std::vector<File>& files, bool is_series, const ReadRequest& request,
                        StoredImage& image) {
  const auto shown =
      image.reader == ImageReader::kItk ? Pixels::Shown::kLowestBlack : Pixels::Shown::kWithPalette;
  std::deque<Pixels> pixels;
  Slices slices;
  for (const File& file : files) {
    within([&] { return is_series ? file.name : ""; },
           [&] {
             add_file(file, pixels.emplace_back(file.tags, shown, image.warnings), request.options,
                      slices, image.warnings);
           });
  }
  require_places(slices, image.warnings);
  drop_localizers(slices, image.warnings);
  sort_along_normal(slices);
  std::vector<Slices> volumes = split_volumes(slices, image);
  const Slices& first = volumes.front();
  dicom::Stack stack = fit_stack(first, request.options.resample_gaps, image.warnings);
  if (runs_backwards(first.front(), first.back(), image.reader)) reverse(volumes, stack);
  image.voxels = decode_volumes(volumes, stack, request);
  if (image.reader == ImageReader::kPydicom && slices.size() == 1) {
    image.voxels = image.voxels.select(2, 0);
    image.spatial_rank = 2;
    set_column(stack.affine, 2, normal_of(stack.affine));
  }
  image.affine = swap_lps_and_ras(stack.affine);
  return *first.front().file;
}

/// Returns the one file.
const File& read_segments(const std::vector<File>& files, const ReadRequest& request,
                          StoredImage& image) {
  const File& file = files.front();
  require(file.has_segments(), "it is an image, and no DICOM SEG or RTSTRUCT");
  require(files.size() == 1, "its series has ", files.size(),
          " files of segments; name one, such as ", file.name);
  require(request.options.segments || !file.has_contours(),
          "it is an RTSTRUCT, which has no grid of its own; LoadSegmentsd draws it on that of its "
          "image");
  (file.has_contours() ? dicom::read_contours : dicom::read_segmentation)(file, request, image);
  return file;
}

}  // namespace

StoredImage read_dicom(const ReadRequest& request) {
  const ReadOptions& options = request.options;
  const bool is_series = !request.slices.empty() || is_folder(request.path);
  StoredImage image{.reader = options.reader == ImageReader::kPydicom ? ImageReader::kPydicom
                                                                      : ImageReader::kItk};
  const std::vector<File> files =
      is_series ? dicom::read_series(request, image.warnings) : read_one(request.path);
  const File& first = options.segments || files.front().has_segments()
                          ? read_segments(files, request, image)
                          : read_slices(files, is_series, request, image);
  if ((files.size() == 1 && image.reader == ImageReader::kItk && !options.segments) ||
      options.series_meta)
    std::ranges::move(first.tags.to_header(), std::back_inserter(image.header));
  return image;
}

}  // namespace voxaug::detail::itk_io
