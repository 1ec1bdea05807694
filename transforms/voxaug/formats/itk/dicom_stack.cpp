// How the slices of one volume lie on a grid.

#include <algorithm>
#include <cmath>

#include "voxaug/formats/itk/dicom_slices.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

constexpr double kHarmlessMisplacement = 0.01;

void check_alike(const Slice& slice, const Slice& first) {
  if (slice.shape != first.shape) {
    fail(ErrorKind::kFile, slice.name(), " has the samples, columns and rows ", slice.shape,
         ", but ", first.name(), " has ", first.shape);
  }
  Affine moved = first.affine;
  set_column(moved, 3, column_of(slice.affine, 3));
  if (slice.misplacement(moved, 0) > kWorstMisplacement) {
    fail(ErrorKind::kFile, slice.name(), " and ", first.name(),
         " differ in orientation or pixel spacing, so they form no volume");
  }
}

/// Whether the slices stray from `grid` only because their positions have one or two decimals. A
/// last digit of more than a quarter of the spacing could hide a missing slice.
bool is_only_rounded(const Slices& slices, const Affine& grid) {
  const auto explains = [&](int row, double digit) {
    for (double k = 0; const Slice& slice : slices) {
      const double offset = slice.affine(row, 3) - grid(row, 3);
      const double error = std::abs(offset - (k++ * grid(row, 2)));
      if (error < 1e-3 * grid.spacing(2)) continue;
      if (4 * digit > grid.spacing(2) || error > 1.001 * digit ||
          std::abs(std::remainder(offset, digit)) > 1e-4)
        return false;
    }
    return true;
  };
  return std::ranges::all_of(std::array{0, 1, 2},
                             [&](int row) { return explains(row, 0.1) || explains(row, 0.01); });
}

/// The slice that lies furthest from its index on `grid`, and how far.
std::pair<const Slice*, double> worst_placed(const Slices& slices, const Affine& grid,
                                             const std::function<double(std::size_t)>& index_of) {
  std::pair worst(slices.data(), 0.0);
  for (std::size_t k = 0; k < slices.size(); ++k) {
    const double distance = slices[k].misplacement(grid, index_of(k));
    if (distance > worst.second) worst = {&slices[k], distance};
  }
  return worst;
}

/// The grid that leads from the first slice to the last in `steps` steps.
Affine spanning(const Slices& slices, double steps) {
  Affine grid = slices.front().affine;
  for (int row = 0; row < 3; ++row)
    grid(row, 2) = (slices.back().affine(row, 3) - grid(row, 3)) / steps;
  check_placement(grid);
  return grid;
}

/// For slices that are uneven, but in line. Their `heights` count from the first one.
Stack across_gaps(const Slices& slices, const std::vector<double>& heights, bool is_allowed) {
  constexpr double kMostGrowth = 16;
  std::vector<double> gaps(heights.size() - 1);
  for (std::size_t k = 0; k < gaps.size(); ++k) gaps[k] = heights[k + 1] - heights[k];
  std::vector<double> sorted = gaps;
  std::ranges::sort(sorted);
  const double usual = sorted[(sorted.size() - 1) / 2];
  const double steps = std::round(heights.back() / usual);
  const bool is_possible = steps <= kMostGrowth * static_cast<double>(slices.size());
  if (!is_allowed || !is_possible) {
    const std::size_t k =
        std::ranges::max_element(gaps, {}, [&](double gap) { return std::abs(gap - usual); }) -
        gaps.begin();
    fail(ErrorKind::kFile, "the slices are unevenly spaced: there is a gap of ", gaps[k],
         " mm between ", slices[k].name(), " at ", slices[k].where(), " and ", slices[k + 1].name(),
         " at ", slices[k + 1].where(), ", where others are ", usual, " mm apart; ",
         is_possible ? "resample_gaps=True interpolates across it"
                     : "that is too wide for resample_gaps=True");
  }
  Stack stack{.affine = spanning(slices, steps),
              .sources = std::vector<double>(static_cast<std::size_t>(steps) + 1)};
  for (std::size_t k = 0, z = 0; z < stack.sources.size(); ++z) {
    const double height = heights.back() * static_cast<double>(z) / steps;
    while (k + 1 < gaps.size() && heights[k + 1] <= height) ++k;
    const double source = static_cast<double>(k) + ((height - heights[k]) / gaps[k]);
    // A slice that is on the grid keeps its values.
    stack.sources[z] = std::abs(source - std::round(source)) < 1e-3 ? std::round(source) : source;
  }
  return stack;
}

}  // namespace

void sort_along_normal(Slices& slices) {
  for (const Slice& slice : slices) check_alike(slice, slices.front());
  const Vector3 normal = normal_of(slices.front().affine);
  std::ranges::stable_sort(slices, {}, [&](const Slice& slice) { return slice.height(normal); });
}

Stack fit_stack(const Slices& slices, bool resamples_gaps, std::vector<std::string>& warnings) {
  if (slices.size() == 1) return {.affine = slices.front().affine};
  const auto steps = static_cast<double>(slices.size() - 1);
  const Affine grid = spanning(slices, steps);
  const auto [worst, distance] =
      worst_placed(slices, grid, [](std::size_t k) { return static_cast<double>(k); });
  if (distance <= kHarmlessMisplacement || is_only_rounded(slices, grid)) return {.affine = grid};
  if (distance <= kWorstMisplacement) {
    warnings.push_back(
        concat(worst->name(), " was moved by ", distance, " voxels, onto an even grid"));
    return {.affine = grid};
  }

  const Vector3 normal = normal_of(grid);
  std::vector<double> heights;
  for (const Slice& slice : slices)
    heights.push_back(slice.height(normal) - slices.front().height(normal));
  const auto [stray, offset] = worst_placed(
      slices, grid, [&](std::size_t k) { return steps * heights[k] / heights.back(); });
  if (offset > kWorstMisplacement)
    fail(ErrorKind::kFile, stray->name(), " at ", stray->where(), " lies ", offset,
         " voxels off the line of the other slices");
  return across_gaps(slices, heights, resamples_gaps);
}

}  // namespace voxaug::detail::itk_io::dicom
