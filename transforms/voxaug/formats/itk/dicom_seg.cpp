#include <algorithm>
#include <cmath>

#include "voxaug/formats/itk/dicom_segments.h"
#include "voxaug/formats/itk/dicom_slices.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

constexpr double kMostSegSlices = 1 << 13;
/// In slices. Positions are copied from the image's, which may have one decimal.
constexpr double kWorstFrameOffset = 0.2;

int segment_of(const Slice& frame, const std::vector<Segment>& segments) {
  const DataSet& holder = frame.tags().holder(Tag::kSegmentGroup, Tag::kFrameSegment);
  if (holder.find(Tag::kFrameSegment) != nullptr) return segment_number(holder, Tag::kFrameSegment);
  if (segments.size() != 1)
    fail(ErrorKind::kUnsupported,
         "its frames do not say which segment they show, as those of a tiled slide");
  return segments.front().number;
}

/// The index of each of the sorted `heights` among slices `step` apart, or none if they do not fit.
std::vector<std::int64_t> indices_at(const std::vector<double>& heights, double step) {
  if (!(step > 0 && heights.back() - heights.front() < step * kMostSegSlices)) return {};
  std::vector<std::int64_t> indices{0};
  for (std::size_t k = 1; k < heights.size(); ++k) {
    const double steps = (heights[k] - heights[k - 1]) / step;
    if (std::abs(steps - std::round(steps)) > kWorstFrameOffset || (steps > 0.01 && steps < 0.5))
      return {};
    indices.push_back(indices.back() + std::llround(steps));
  }
  return indices;
}

/// How far apart the slices of an image are, along that axis of it which is nearest to `normal`.
double spacing_along(const Grid& grid, const Vector3& normal) {
  const Affine to_lps = swap_lps_and_ras(grid.affine);
  const auto reach = [&](int axis) { return std::abs(dot(column_of(to_lps, axis), normal)); };
  return reach(std::ranges::max({0, 1, 2}, {},
                                [&](int axis) { return reach(axis) / to_lps.spacing(axis); }));
}

struct FrameGrid {
  Affine affine;
  /// The slice of each frame.
  std::vector<std::int64_t> indices;
};

/// For sorted frames. Empty ones are left out, so the distances between the others may be any
/// multiple of the spacing. The first candidate that fits them all is taken.
FrameGrid grid_of(const Slices& frames, const Grid& image) {
  const Vector3 normal = normal_of(frames.front().affine);
  std::vector<double> heights;
  double least = 0;
  for (const Slice& frame : frames) {
    const double gap = heights.empty() ? 0 : frame.height(normal) - heights.back();
    if (gap > 1e-3 && (least == 0 || gap < least)) least = gap;
    heights.push_back(frame.height(normal));
  }
  const auto measure = [&](Tag tag) {
    return std::abs(frames.front().tags().number(Tag::kMeasuresGroup, tag).value_or(0));
  };
  const double of_image = image.shape.empty() ? 0 : spacing_along(image, normal);
  const double thickness = measure(Tag::kSliceThickness);
  // On a finer image, frames that are as thick as they are apart must not become stripes.
  const double if_coarser = of_image > 0 && least > 0 && thickness > of_image ? thickness : 0;
  for (const double step : {measure(Tag::kSpacingBetweenSlices), if_coarser, of_image, least,
                            thickness, least == 0 ? 1.0 : 0}) {
    FrameGrid grid{.affine = frames.front().affine, .indices = indices_at(heights, step)};
    if (grid.indices.empty()) continue;
    const auto steps = static_cast<double>(grid.indices.back());
    for (int row = 0; row < 3; ++row)
      grid.affine(row, 2) = steps > 0 ? (frames.back().affine(row, 3) - grid.affine(row, 3)) / steps
                                      : step * normal[row];
    check_placement(grid.affine);
    const auto is_on_grid = [&](const Slice& frame, std::int64_t z) {
      return frame.misplacement(grid.affine, static_cast<double>(z)) <= kWorstFrameOffset;
    };
    if (std::ranges::equal(frames, grid.indices, is_on_grid)) return grid;
  }
  fail(ErrorKind::kFile, "its frames lie on no even grid of at most ", kMostSegSlices, " slices");
}

/// As in any file, the slices keep the direction that the frames of a segment have.
bool descends(const Slices& frames, const std::function<int(const Slice&)>& segment) {
  std::map<int, double> first_heights;
  for (const Slice& frame : frames) {
    const double height = frame.height(normal_of(frames.front().affine));
    const double first = first_heights.emplace(segment(frame), height).first->second;
    if (height != first) return height < first;
  }
  return false;
}

/// The frames of a projection have no positions, and all show its one slice.
void put_on_one_slice(Slices& frames, std::size_t most) {
  if (frames.size() > most) fail(ErrorKind::kUnsupported, "its frames have no positions");
  for (Slice& frame : frames) frame.affine = frames.front().affine;
}

template <class T>
void paint_label_map(Canvas& canvas, const Bytes& frame, std::int64_t start) {
  int number = 0;
  int layer = -1;
  for (const T pixel :
       std::span(reinterpret_cast<const T*>(frame.view.data()), frame.view.size() / sizeof(T))) {
    if (pixel != number) layer = pixel == 0 ? -1 : canvas.layer_of(pixel);
    number = pixel;
    if (layer >= 0) canvas.paint(layer, start);
    ++start;
  }
}

/// The channel of each segment, as MONAI's PydicomReader notes it.
Value::Dict pydicom_labels(const File& file) {
  Value::Dict labels;
  for (int channel = 0; const DataSet& item : file.tags.items(Tag::kSegments)) {
    const bool is_described = item.find(Tag::kSegmentDescription) != nullptr;
    Value::set(labels,
               file.words(item, is_described ? Tag::kSegmentDescription : Tag::kSegmentLabel),
               channel++);
  }
  return labels;
}

}  // namespace

void read_segmentation(const File& file, const ReadRequest& request, StoredImage& image) {
  const bool is_map = file.tags.text(Tag::kSegmentationType) == "LABELMAP";
  const std::optional<SegmentChoice>& given = request.options.segments;
  const SegmentChoice options = given.value_or(SegmentChoice{.as_classes = is_map});
  std::vector<Segment> segments =
      list_segments(file, Tag::kSegments, Tag::kSegmentNumber, Tag::kSegmentLabel);
  if (is_map) std::erase_if(segments, [](const Segment& segment) { return segment.number == 0; });
  const Pixels pixels(file.tags, Pixels::Shown::kAsStored, image.warnings);
  const bool is_wide = is_map && pixels.dtype() == DType::kUInt16;
  if (pixels.shape()[0] != 1 || (pixels.dtype() != DType::kUInt8 && !is_wide))
    fail(ErrorKind::kFile, "damaged: segments cannot have pixels of ", pixels.shape()[0], " x ",
         pixels.dtype());

  Slices frames;
  add_slices(file, pixels, frames, image.warnings);
  if (!std::ranges::all_of(frames, &Slice::is_placed))
    put_on_one_slice(frames, is_map ? 1 : segments.size());
  const bool is_reversed = descends(
      frames, [&](const Slice& frame) { return is_map ? 0 : segment_of(frame, segments); });
  sort_along_normal(frames);
  auto [affine, indices] = grid_of(frames, options.grid);
  const Dims shape{pixels.shape()[1], pixels.shape()[2], indices.back() + 1};
  if (is_reversed) {
    set_column(affine, 2, column_of(affine, 2), -1);
    set_column(affine, 3, column_of(frames.back().affine, 3));
  }

  const bool is_fractional = file.tags.text(Tag::kSegmentationType) == "FRACTIONAL";
  const double full =
      is_fractional ? std::clamp(file.tags.number(Tag::kFullFraction).value_or(255), 1.0, 255.0)
                    : 1;
  const int least = options.as_classes ? static_cast<int>(std::ceil(full / 2)) : 1;
  Canvas canvas(segments, options, shape);
  request.parallel_for(shape[2], [&, &sorted = indices](std::int64_t z) {
    const std::int64_t start = (is_reversed ? shape[2] - 1 - z : z) * shape[0] * shape[1];
    for (const std::int64_t& index : std::ranges::equal_range(sorted, z)) {
      const Slice& frame = frames[&index - sorted.data()];
      const int layer = is_map ? 0 : canvas.layer_of(segment_of(frame, segments));
      if (layer < 0) continue;
      const Bytes decoded = pixels.decode(frame.frame);
      if (is_map)
        (is_wide ? paint_label_map<std::uint16_t> : paint_label_map<std::uint8_t>)(canvas, decoded,
                                                                                   start);
      for (std::int64_t k = 0; k < std::ssize(decoded.view) && !is_map; ++k) {
        const auto value = std::to_integer<std::uint8_t>(decoded.view[k]);
        if (std::cmp_greater_equal(value, least))
          canvas.paint(layer, start + k, is_fractional ? value : 1);
      }
    }
  });
  canvas.hand_over(image);
  image.affine = swap_lps_and_ras(affine);
  if (given && !options.as_classes) image.slope = 1 / full;
  if (given || is_map) return;
  // MONAI's readers give the stored fractions, and ITK's has no axis for a single segment.
  if (image.reader == ImageReader::kPydicom)
    image.header.emplace_back("labels", pydicom_labels(file));
  if (image.reader == ImageReader::kItk && segments.size() == 1)
    image.voxels = image.voxels.select(3, 0);
}

}  // namespace voxaug::detail::itk_io::dicom
