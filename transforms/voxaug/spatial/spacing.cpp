#include "voxaug/spatial/spacing.h"

#include <algorithm>
#include <cmath>

#include "voxaug/primitives/matrices.h"
#include "voxaug/sample/coordinates.h"

namespace voxaug {
namespace {

using detail::encode;
using detail::Location;
using detail::operator*;  // NOLINT(misc-unused-using-decls): the check overlooks operators.

constexpr double kSameSpacing = 1e-3;

std::vector<Location> corners_of(const Dims& shape, double margin) {
  std::vector<Location> corners;
  for (int corner = 0; corner < (1 << shape.size()); ++corner) {
    const Dims far = unravel(corner, Dims::filled(shape.size(), 2));
    Location& point = corners.emplace_back();
    for (int axis = 0; axis < shape.size(); ++axis)
      point.at(axis) = far[axis] == 1 ? static_cast<double>(shape[axis] - 1) + margin : -margin;
  }
  return corners;
}

/// The grid with the axes of `axes` that covers `source`.
Grid covering_grid(const Grid& source, const Affine& axes, bool scale_extent) {
  const int rank = source.shape.size();
  const Affine to_target = solve(axes, source.affine);
  const std::vector<Location> corners = corners_of(source.shape, scale_extent ? 0.5 : 0);
  Location lowest = to_target * corners[0];
  Location highest = lowest;
  for (const Location& corner : corners) {
    const Location moved = to_target * corner;
    std::ranges::transform(lowest, moved, lowest.begin(), std::ranges::min);
    std::ranges::transform(highest, moved, highest.begin(), std::ranges::max);
  }

  Location size{};
  for (int axis = 0; axis < rank; ++axis)
    size.at(axis) = std::nearbyint(highest.at(axis) - lowest.at(axis) + (scale_extent ? 0 : 1));
  Grid target{.affine = axes};
  Location source_centre{};
  Location target_centre{};
  Location first_centre{};
  for (int axis = 0; axis < rank; ++axis) {
    if (!(size.at(axis) >= 1 && size.at(axis) <= kMaxAxisLength)) {
      detail::fail(ErrorKind::kValue, "pixdim asks for a grid of ",
                   encode(std::vector(size.begin(), size.begin() + rank)), " voxels");
    }
    target.shape.push_back(static_cast<std::int64_t>(size.at(axis)));
    source_centre.at(axis) = static_cast<double>(source.shape[axis]) / 2;
    target_centre.at(axis) = size.at(axis) / 2;
    first_centre.at(axis) = 0.5 * ((static_cast<double>(source.shape[axis]) / size.at(axis)) - 1);
  }

  // The grid starts at the corner that is lowest on every axis. After a rotation none may be.
  const auto start = std::ranges::find_if(corners, [&](const Location& corner) {
    return std::ranges::equal(to_target * corner, lowest,
                              [](double a, double b) { return a - b <= 1e-8; });
  });
  for (int row = 0; row < rank; ++row) {
    double origin = start != corners.end()
                        ? (source.affine * *start).at(row)
                        : (source.affine * source_centre).at(row) - (axes * target_centre).at(row);
    if (scale_extent)
      origin = origin == 0 ? 0 : std::copysign((source.affine * first_centre).at(row), origin);
    target.affine(row, 3) = origin;
  }
  return target;
}

bool has_same_spacing(const Grid& a, const Grid& b) {
  for (int axis = 0; axis < a.shape.size(); ++axis) {
    if (std::abs(a.affine.spacing(axis) - b.affine.spacing(axis)) > kSameSpacing) return false;
  }
  return true;
}

std::optional<double> bound_at(const Spacing::Bounds& bounds, int axis) {
  const std::optional<double> bound = axis < bounds.size() ? bounds.values()[axis] : std::nullopt;
  return bound && std::isnan(*bound) ? std::nullopt : bound;
}

}  // namespace

Spacing::Spacing(Options options) : GridResampler(kName, options), options_(std::move(options)) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  require_argument(!options_.pixdim.empty() && std::ranges::all_of(options_.pixdim, is_finite),
                   "pixdim needs finite numbers, got ", encode(options_.pixdim));
  for (int axis = 0; axis < 3; ++axis) {
    const auto low = bound_at(options_.min_pixdim, axis);
    const auto high = bound_at(options_.max_pixdim, axis);
    require_argument(!low || !high || (*low >= 0 && *low <= *high),
                     "expected 0 <= min_pixdim <= max_pixdim, got ", encode(low), " and ",
                     encode(high));
  }
  for (const std::int64_t size :
       options_.output_spatial_shape.value_or(std::vector<std::int64_t>{})) {
    require_argument(size >= 1 && size <= kMaxAxisLength,
                     "output_spatial_shape needs positive sizes, got ", size);
  }
  needs_geometry();
  require_one_per_key("scale_extent", options_.scale_extent);
}

double Spacing::target_spacing(int axis, double present) const {
  const double wanted = options_.pixdim.values()[std::min(axis, options_.pixdim.size() - 1)];
  const double low = std::min(bound_at(options_.min_pixdim, axis).value_or(wanted), wanted);
  const double high = std::max(bound_at(options_.max_pixdim, axis).value_or(wanted), wanted);
  // The slack shrinks with the spacing, or microscopy in millimetres would never be resampled.
  const double slack = std::min(kSameSpacing, 0.01 * present);
  return wanted <= 0 || (present >= low - slack && present <= high + slack) ? present : wanted;
}

Grid Spacing::target_grid(const Grid& source, bool scale_extent) const {
  const int rank = source.shape.size();
  const Affine affine = source.affine.restricted(rank);
  Affine scale;
  for (int axis = 0; axis < rank; ++axis)
    scale(axis, axis) = target_spacing(axis, affine.spacing(axis));
  return covering_grid({.shape = source.shape, .affine = affine},
                       options_.diagonal ? scale : rotation_of(affine, rank) * scale, scale_extent);
}

void Spacing::apply(Sample& sample, Run& run) const {
  std::optional<Grid> first_source;
  Dims first_target;
  for_each_source(sample, run, [&](Image& image, int k) {
    const Grid source = image.grid();
    Grid target = target_grid(source, options_.scale_extent[k]);
    if (options_.output_spatial_shape) target.shape = Dims(*options_.output_spatial_shape);
    if (!first_source) {
      first_source = source;
      first_target = target.shape;
    } else if (options_.ensure_same_shape && source.shape == first_source->shape &&
               has_same_spacing(source, *first_source)) {
      target.shape = first_target;
    }
    resample_on(image, target, kRecordName, k, run);
    if (options_.recompute_affine)
      image.meta.affine = detail::resize_map(source.shape, target.shape, options_.align_corners[k]);
  });
}

SpatialResample::SpatialResample(const Options& options)
    : GridResampler(kName, options), affine_keys_(options.dst_keys), size_(options.spatial_size) {
  require_one_per_key("dst_keys", affine_keys_);
}

void SpatialResample::apply(Sample& sample, Run& run) const {
  for_each_source(sample, run, [&](Image& image, int k) {
    const int rank = image.spatial_rank();
    const Grid source{image.spatial_shape(), image.meta.affine.restricted(rank)};
    const Value given = within_key(sample, affine_keys_[k], [&] {
      return detail::read_value(sample.at(affine_keys_[k]), run);
    });
    Grid target{.affine = given.is_null() ? source.affine
                                          : detail::decoded<Affine>(given).restricted(rank)};
    target.shape = size_ ? resolve_sizes("spatial_size", *size_, source.shape)
                         : covering_grid(source, target.affine, false).shape;
    resample_on(image, target, kName, k, run);
  });
}

void ResampleToMatch::apply(Sample& sample, Run& run) const {
  const Image& target = sample.image(target_key_);
  Grid grid = within_key(sample, target_key_, [&] { return target.grid(); });
  if (!target.meta.has_geometry()) {
    warn(run, "the array to match has no affine, so the identity is assumed");
    grid.affine = {};
  }
  for_each_source(sample, run, [&](Image& image, int k) {
    detail::require(image.meta.lps == target.meta.lps,
                    "one image's world is RAS and the other's LPS");
    resample_on(image, grid, kName, k, run);
    image.meta.affine = grid.affine;
    if (&image != &target) image.meta.adopt_description(target.meta);
  });
}

}  // namespace voxaug
