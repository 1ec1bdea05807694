#include "voxaug/formats/itk/dicom_slices.h"

#include <algorithm>
#include <cmath>

#include "voxaug/formats/itk/placement.h"

namespace voxaug::detail::itk_io::dicom {
namespace {

// How far a voxel may lie from its place on the grid, in voxels. Positions are rounded decimals.
constexpr double kWorstMisplacement = 0.05;
constexpr double kHarmlessMisplacement = 0.01;
/// In millimetres.
constexpr double kSamePosition = 1e-4;

/// The elements that apply to one frame.
class FrameTags {
 public:
  FrameTags(const DataSet& tags, std::size_t frame) : tags_(tags), frame_(frame) {}

  /// The numbers of `tag` in the frame's own functional `group`.
  std::vector<double> own(Tag group, Tag tag, std::size_t count) const {
    return in_group(tags_.items(Tag::kFrameGroups), frame_, group, tag, count);
  }

  /// The same, or else those that hold for the whole file.
  std::vector<double> any(Tag group, Tag tag, std::size_t count) const {
    std::vector<double> found = own(group, tag, count);
    if (found.empty()) found = in_group(tags_.items(Tag::kSharedGroups), 0, group, tag, count);
    if (found.empty()) found = tags_.numbers(tag, count);
    // Nuclear medicine keeps its geometry with its detectors.
    const std::span<const DataSet> detectors = tags_.items(Tag::kDetectors);
    return found.empty() && !detectors.empty() ? detectors.front().numbers(tag, count) : found;
  }

  double number(Tag group, Tag tag, double usual) const {
    const std::vector<double> found = any(group, tag, 1);
    return found.empty() ? usual : found.front();
  }

 private:
  static std::vector<double> in_group(std::span<const DataSet> holders, std::size_t k, Tag group,
                                      Tag tag, std::size_t count) {
    const auto groups = k < holders.size() ? holders[k].items(group) : std::span<const DataSet>();
    return groups.empty() ? std::vector<double>() : groups.front().numbers(tag, count);
  }

  const DataSet& tags_;
  std::size_t frame_;
};

/// The distance between rows and between columns. Zeros, which some devices write, count as none.
std::vector<double> pixel_spacing(const FrameTags& tags) {
  for (const Tag tag : {Tag::kPixelSpacing, Tag::kImagerPixelSpacing, Tag::kScannedPixelSpacing,
                        Tag::kImagePlanePixelSpacing}) {
    std::vector<double> spacing = tags.any(Tag::kMeasuresGroup, tag, 2);
    if (!spacing.empty() && (spacing[0] != 0 || spacing[1] != 0)) return spacing;
  }
  return {};
}

void place(const DataSet& file, bool is_alone, Slice& slice) {
  const FrameTags tags(file, slice.frame);
  std::vector<double> axes = tags.any(Tag::kOrientationGroup, Tag::kOrientation, 6);
  const bool is_oriented = std::ranges::any_of(axes, [](double cosine) { return cosine != 0; });
  if (!is_oriented) axes = {1, 0, 0, 0, 1, 0};
  const std::vector<double> spacing = pixel_spacing(tags);
  Affine& affine = slice.affine;
  set_column(affine, 0, unit({axes[0], axes[1], axes[2]}), spacing.empty() ? 1 : spacing[1]);
  set_column(affine, 1, unit({axes[3], axes[4], axes[5]}), spacing.empty() ? 1 : spacing[0]);
  // One length in millimetres would be of no use beside two in pixels.
  const double step =
      spacing.empty() ? 0 : tags.number(Tag::kMeasuresGroup, Tag::kSpacingBetweenSlices, 0);
  const Vector3 normal = normal_of(affine);
  set_column(affine, 2, normal, step == 0 ? 1 : std::abs(step));

  const std::vector<double> position = tags.any(Tag::kPositionGroup, Tag::kPosition, 3);
  if (!position.empty()) set_column(affine, 3, {position[0], position[1], position[2]});
  slice.is_placed = !position.empty();
  slice.is_half_placed = slice.is_placed && (!is_oriented || spacing.empty());
  if (!is_alone && tags.own(Tag::kPositionGroup, Tag::kPosition, 3).empty()) {
    // That was the first frame's position. A dose lists how far the others are from it.
    const std::vector<double> offsets = file.numbers(Tag::kFrameOffsets, slice.pixels->frames());
    const double offset = offsets.empty()
                              ? static_cast<double>(slice.frame) * (step == 0 ? 1 : step)
                              : offsets[slice.frame] - offsets[0];
    for (int row = 0; row < 3; ++row) affine(row, 3) += offset * normal[row];
    slice.is_placed = slice.is_placed && (step != 0 || !offsets.empty());
  }
  check_placement(affine);
}

/// How far the corners of a slice are from where `affine` puts those of the `k`th, in voxels.
double misplacement(const Slice& slice, const Affine& affine, std::size_t k) {
  const Affine to_grid = solve(affine, slice.affine);
  const Dims shape = slice.pixels->shape();
  double worst = 0;
  for (const double x : {0.0, static_cast<double>(shape[1] - 1)}) {
    for (const double y : {0.0, static_cast<double>(shape[2] - 1)}) {
      const Vector3 wanted{x, y, static_cast<double>(k)};
      for (int row = 0; row < 3; ++row) {
        worst = std::max(worst, std::abs((to_grid(row, 0) * x) + (to_grid(row, 1) * y) +
                                         to_grid(row, 3) - wanted[row]));
      }
    }
  }
  return worst;
}

void check_alike(const Slice& slice, const Slice& first) {
  if (slice.pixels->shape() != first.pixels->shape()) {
    fail(ErrorKind::kFile, slice.name(), " has the samples, columns and rows ",
         slice.pixels->shape(), ", but ", first.name(), " has ", first.pixels->shape());
  }
  Affine moved = first.affine;
  set_column(moved, 3, column_of(slice.affine, 3));
  if (misplacement(slice, moved, 0) > kWorstMisplacement) {
    fail(ErrorKind::kFile, slice.name(), " and ", first.name(),
         " differ in orientation or pixel spacing, so they form no volume");
  }
}

std::string position_of(const Slice& slice) {
  return concat('(', slice.affine(0, 3), ", ", slice.affine(1, 3), ", ", slice.affine(2, 3), ')');
}

/// The distance from each slice to the next, along `normal`.
std::vector<double> steps_between(const std::vector<Slice>& slices, const Vector3& normal) {
  std::vector<double> steps;
  for (std::size_t k = 1; k < slices.size(); ++k) {
    steps.push_back(dot(column_of(slices[k].affine, 3), normal) -
                    dot(column_of(slices[k - 1].affine, 3), normal));
  }
  return steps;
}

void check_distinct(const std::vector<Slice>& slices, const std::vector<double>& steps) {
  const auto is_none = [](double step) { return step < kSamePosition; };
  const std::size_t k = std::ranges::find_if(steps, is_none) - steps.begin();
  if (k == steps.size()) return;
  fail(ErrorKind::kFile, "duplicate slices: ", slices[k].name(), " and ", slices[k + 1].name(),
       " both lie at ", position_of(slices[k]), ". In all, ", slices.size(), " slices share ",
       std::ssize(slices) - std::ranges::count_if(steps, is_none),
       " positions, as they do in a series with several times, echoes or copies");
}

/// Blames the most unusual step, if there is one, and otherwise the slice that lies worst.
[[noreturn]] void fail_irregular(const std::vector<Slice>& slices, const std::vector<double>& steps,
                                 const Slice& worst, double distance) {
  std::vector<double> sorted = steps;
  std::ranges::sort(sorted);
  const double usual = sorted[(sorted.size() - 1) / 2];
  const std::size_t k =
      std::ranges::max_element(steps, {}, [&](double step) { return std::abs(step - usual); }) -
      steps.begin();
  if (std::abs(steps[k] - usual) > kHarmlessMisplacement * usual) {
    fail(ErrorKind::kFile, "the slices are unevenly spaced: there is a gap of ", steps[k],
         " mm between ", slices[k].name(), " at ", position_of(slices[k]), " and ",
         slices[k + 1].name(), " at ", position_of(slices[k + 1]), ", where others are ", usual,
         " mm apart");
  }
  fail(ErrorKind::kFile, worst.name(), " at ", position_of(worst), " lies ", distance,
       " voxels off the line of the other slices");
}

}  // namespace

std::string Slice::name() const {
  return pixels->frames() == 1 ? file->name : concat("frame ", frame + 1, " of ", file->name);
}

void add_slices(const File& file, const Pixels& pixels, std::vector<Slice>& slices) {
  const std::size_t described = file.tags.items(Tag::kFrameGroups).size();
  if (described != 0 && described != pixels.frames())
    fail(ErrorKind::kFile, "the header describes ", described, " frames, but claims ",
         pixels.frames());
  for (std::size_t frame = 0; frame < pixels.frames(); ++frame) {
    const FrameTags tags(file.tags, frame);
    Slice slice{.file = &file, .pixels = &pixels, .frame = frame};
    place(file.tags, pixels.frames() == 1, slice);
    const double slope = file.tags.number(Tag::kDoseScaling)
                             .value_or(tags.number(Tag::kRescaleGroup, Tag::kSlope, 1));
    // A slope of 0 would leave no image. Like ITK, this takes it for none.
    slice.slope = slope == 0 ? 1 : slope;
    slice.intercept = tags.number(Tag::kRescaleGroup, Tag::kIntercept, 0);
    slices.push_back(slice);
  }
}

Affine stack(std::vector<Slice>& slices, std::vector<std::string>& warnings) {
  if (std::ranges::any_of(slices, &Slice::is_half_placed)) {
    warnings.emplace_back(
        "it has a position, but lacks the orientation or the pixel spacing, which are taken to be "
        "axial and 1 mm");
  }
  if (slices.size() == 1) return slices.front().affine;
  if (const auto lost = std::ranges::find(slices, false, &Slice::is_placed); lost != slices.end()) {
    if (slices.front().file != slices.back().file)
      fail(ErrorKind::kFile, lost->name(),
           " has no position, so it cannot be put among the other slices");
    warnings.emplace_back("its frames have no positions, so they are stacked in the stored order");
  }
  for (const Slice& slice : slices) check_alike(slice, slices.front());
  const Vector3 normal = normal_of(slices.front().affine);
  std::ranges::stable_sort(
      slices, {}, [&](const Slice& slice) { return dot(column_of(slice.affine, 3), normal); });
  const std::vector<double> steps = steps_between(slices, normal);
  check_distinct(slices, steps);

  Affine affine = slices.front().affine;
  for (int row = 0; row < 3; ++row) {
    affine(row, 2) =
        (slices.back().affine(row, 3) - affine(row, 3)) / static_cast<double>(steps.size());
  }
  check_placement(affine);
  std::vector<double> distances(slices.size());
  for (std::size_t k = 0; k < slices.size(); ++k) distances[k] = misplacement(slices[k], affine, k);
  const auto distance = std::ranges::max_element(distances);
  const Slice& worst = slices[distance - distances.begin()];
  if (*distance > kWorstMisplacement) fail_irregular(slices, steps, worst, *distance);
  if (*distance > kHarmlessMisplacement)
    warnings.push_back(
        concat(worst.name(), " was moved by ", *distance, " voxels, onto an even grid"));
  return affine;
}

void reverse(std::vector<Slice>& slices, Affine& affine) {
  std::ranges::reverse(slices);
  set_column(affine, 2, column_of(affine, 2), -1);
  set_column(affine, 3, column_of(slices.front().affine, 3));
}

}  // namespace voxaug::detail::itk_io::dicom
