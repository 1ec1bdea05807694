#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "voxaug/formats/itk/dicom_segments.h"
#include "voxaug/formats/placement.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

// In voxels.
constexpr double kFurthestFromSlice = 0.25;
constexpr double kOnOutline = 1e-6;
constexpr double kFarOutside = 1e9;

/// Corners in the voxels of the image.
using Polygon = std::vector<Vector3>;

/// Contours at different heights within one slice are drawn apart, so that they make no holes.
struct Plane {
  int axis = 2;
  std::int64_t index = 0;
  std::int64_t tenths_off = 0;

  auto operator<=>(const Plane&) const = default;
};

Polygon polygon_of(const DataSet& contour, const Affine& to_voxels) {
  const std::vector<double> numbers = contour.numbers(Tag::kContourData, 3);
  const auto count = static_cast<double>(numbers.size()) / 3;
  if (numbers.empty() || numbers.size() % 3 != 0 ||
      contour.number(Tag::kContourPoints).value_or(count) != count)
    fail(ErrorKind::kFile, "damaged: a contour has ", numbers.size(),
         " coordinates, which do not match its points");
  Polygon polygon(numbers.size() / 3);
  double off_centre = 0;
  for (const double* point = numbers.data(); Vector3& corner : polygon) {
    for (int axis = 0; axis < 3; ++axis) {
      corner[axis] =
          to_voxels(axis, 3) + dot({to_voxels(axis, 0), to_voxels(axis, 1), to_voxels(axis, 2)},
                                   {point[0], point[1], point[2]});
      if (!(std::abs(corner[axis]) < kFarOutside))
        fail(ErrorKind::kFile, "damaged: a contour has the coordinate ", point[axis]);
      off_centre = std::max(off_centre, std::abs(std::remainder(corner[axis], 1)));
    }
    point += 3;
  }
  // Some programs trace a mask through the centres of its outer voxels, and round the result.
  for (Vector3& corner : std::span(polygon).first(off_centre < 0.02 ? polygon.size() : 0)) {
    for (double& coordinate : corner) coordinate = std::round(coordinate);
  }
  // The same outline gives the same corners, wherever it starts and whichever way it runs.
  if (polygon.size() > 1 && polygon.front() == polygon.back()) polygon.pop_back();
  std::ranges::rotate(polygon, std::ranges::min_element(polygon));
  if (polygon.size() > 2 && polygon.back() < polygon[1])
    std::reverse(polygon.begin() + 1, polygon.end());
  return polygon;
}

Plane plane_of(const Polygon& polygon, const std::string& name) {
  const auto distance = [&](int axis) {
    double furthest = 0;
    for (const Vector3& corner : polygon)
      furthest = std::max(furthest, std::abs(corner[axis] - std::round(polygon.front()[axis])));
    return furthest;
  };
  const int axis = std::ranges::min({2, 1, 0}, {}, distance);
  require(distance(axis) <= kFurthestFromSlice, "a contour of '", name, "' lies ", distance(axis),
          " voxels off the slices of the image; load it beside the image that it was drawn on, "
          "before any resampling");
  const double height = polygon.front()[axis];
  return {axis, std::llround(height), std::llround(10 * (height - std::round(height)))};
}

/// The whole numbers from `low` to `high` that are indices of an axis of `length`.
auto indices_between(double low, double high, std::int64_t length) {
  const auto first = std::clamp<std::int64_t>(std::llround(std::ceil(low - kOnOutline)), 0, length);
  return std::views::iota(
      first,
      std::clamp<std::int64_t>(std::llround(std::floor(high + kOnOutline)) + 1, first, length));
}

/// Calls `fill(row, from, to)` for what lies on an outline, or within an odd number of them. So an
/// outline within another makes a hole. Rows run along `u`, and there are `rows` along `v`.
template <class Fill>
void scan(const std::set<Polygon>& polygons, int u, int v, std::int64_t rows, Fill fill) {
  std::map<std::int64_t, std::vector<double>> crossings;
  for (const Polygon& polygon : polygons) {
    for (std::size_t k = 0; k < polygon.size(); ++k) {
      const auto [a, b] = std::ranges::minmax(polygon[k], polygon[(k + 1) % polygon.size()], {},
                                              [v](const Vector3& corner) { return corner[v]; });
      for (const std::int64_t row : indices_between(a[v], b[v], rows)) {
        const auto height = static_cast<double>(row);
        const double share =
            a[v] == b[v] ? 0 : std::clamp((height - a[v]) / (b[v] - a[v]), 0.0, 1.0);
        const double at = a[u] + (share * (b[u] - a[u]));
        if (a[v] <= height && height < b[v]) crossings[row].push_back(at);
        const bool is_along = b[v] - a[v] < kOnOutline;
        fill(row, is_along ? std::min(a[u], b[u]) : at, is_along ? std::max(a[u], b[u]) : at);
      }
    }
  }
  for (auto& [row, places] : crossings) {
    std::ranges::sort(places);
    for (std::size_t k = 0; k + 1 < places.size(); k += 2) fill(row, places[k], places[k + 1]);
  }
}

/// The closed contours of one segment. One that is stored twice must not cancel itself.
struct Outlines {
  std::map<Plane, std::set<Polygon>> planes;
  bool has_open_ones = false;

  /// Whether they skip slices throughout, as on an image that is finer than their own.
  bool are_sparse() const {
    const auto are_neighbours = [](const auto& a, const auto& b) {
      return b.first.index <= a.first.index + 1;
    };
    return planes.size() > 2 && std::ranges::adjacent_find(planes, are_neighbours) == planes.end();
  }

  /// Says whether all of them lie within `shape`.
  bool draw(Canvas& canvas, int layer, const Dims& shape) const {
    const Dims strides{1, shape[0], shape[0] * shape[1]};
    bool is_within = true;
    for (const auto& [plane, polygons] : planes) {
      for (const Vector3& corner : polygons | std::views::join) {
        for (int axis = 0; axis < 3; ++axis)
          is_within &= corner[axis] > -1 && corner[axis] < static_cast<double>(shape[axis]);
      }
      const int axis = plane.axis;
      const std::int64_t index = plane.index;
      if (index < 0 || index >= shape[axis]) continue;
      const int u = axis == 0 ? 1 : 0;
      const int v = axis == 2 ? 1 : 2;
      scan(polygons, u, v, shape[v],
           [&, start = index * strides[axis]](std::int64_t row, double from, double to) {
             for (const std::int64_t k : indices_between(from, to, shape[u]))
               canvas.paint(layer, start + (row * strides[v]) + (k * strides[u]));
           });
    }
    return is_within;
  }
};

}  // namespace

void read_contours(const File& file, const ReadRequest& request, StoredImage& image) {
  const SegmentChoice options = request.options.segments.value_or(SegmentChoice{});
  const Grid& grid = options.grid;
  if (file.tags.find(Tag::kRoiContours) == nullptr)
    fail(ErrorKind::kFile, "cut short: it ends before its contours");
  Canvas canvas(list_segments(file, Tag::kRois, Tag::kRoiNumber, Tag::kRoiName), options,
                grid.shape);
  const Affine to_voxels = solve(swap_lps_and_ras(grid.affine), Affine());
  for (const DataSet& roi : file.tags.items(Tag::kRoiContours)) {
    const int layer = canvas.layer_of(segment_number(roi, Tag::kContourRoi));
    if (layer < 0) continue;
    const std::string& name = canvas.name_of(layer);
    Outlines outlines;
    for (const DataSet& contour : roi.items(Tag::kContours)) {
      if (!contour.text(Tag::kContourType).starts_with("CLOSED")) {
        outlines.has_open_ones = true;
        continue;
      }
      Polygon polygon = polygon_of(contour, to_voxels);
      const Plane plane = plane_of(polygon, name);
      outlines.planes[plane].insert(std::move(polygon));
    }
    const auto warn = [&](const char* fault) {
      image.warnings.push_back(concat("the segment '", name, "' ", fault));
    };
    if (outlines.has_open_ones) warn("has points or open contours, which enclose nothing");
    if (outlines.are_sparse())
      warn("has contours on no two neighbouring slices, and the slices between them stay empty");
    if (!outlines.draw(canvas, layer, grid.shape))
      warn("reaches beyond the image, and is cut off there; is that its image?");
  }
  canvas.hand_over(image);
  image.affine = grid.affine;
}

}  // namespace voxaug::detail::itk_io::dicom
