#include "voxaug/formats/itk/dicom_slices.h"

#include <algorithm>
#include <cmath>

namespace voxaug::detail::itk_io::dicom {
namespace {

const DataSet* in_group(std::span<const DataSet> holders, std::size_t k, Tag group, Tag tag) {
  const auto groups = k < holders.size() ? holders[k].items(group) : std::span<const DataSet>();
  return groups.empty() || groups.front().find(tag) == nullptr ? nullptr : &groups.front();
}

/// The distance between rows and between columns. Zeros, which some devices write, count as none.
std::vector<double> pixel_spacing(const FrameTags& tags) {
  for (const Tag tag : {Tag::kPixelSpacing, Tag::kImagerPixelSpacing, Tag::kScannedPixelSpacing,
                        Tag::kImagePlanePixelSpacing}) {
    std::vector<double> spacing = tags.numbers(Tag::kMeasuresGroup, tag, 2);
    if (!spacing.empty() && (spacing[0] != 0 || spacing[1] != 0)) return spacing;
  }
  return {};
}

void place(Slice& slice, std::vector<std::string>& warnings) {
  const FrameTags tags = slice.tags();
  std::vector<double> axes = tags.numbers(Tag::kOrientationGroup, Tag::kOrientation, 6);
  const bool is_oriented = std::ranges::any_of(axes, [](double cosine) { return cosine != 0; });
  if (!is_oriented) axes = {1, 0, 0, 0, 1, 0};
  const std::vector<double> spacing = pixel_spacing(tags);
  Affine& affine = slice.affine;
  set_column(affine, 0, unit({axes[0], axes[1], axes[2]}), spacing.empty() ? 1 : spacing[1]);
  set_column(affine, 1, unit({axes[3], axes[4], axes[5]}), spacing.empty() ? 1 : spacing[0]);
  // One length in millimetres would be of no use beside two in pixels.
  const double step =
      spacing.empty() ? 0
                      : tags.number(Tag::kMeasuresGroup, Tag::kSpacingBetweenSlices).value_or(0);
  const Vector3 normal = normal_of(affine);
  set_column(affine, 2, normal, step == 0 ? 1 : std::abs(step));

  const std::vector<double> position = tags.numbers(Tag::kPositionGroup, Tag::kPosition, 3);
  if (!position.empty()) set_column(affine, 3, {position[0], position[1], position[2]});
  slice.is_placed = !position.empty();
  if (slice.is_placed && (!is_oriented || spacing.empty())) {
    warn_once(warnings,
              "it has a position, but lacks the orientation or the pixel spacing, which are taken "
              "to be axial and 1 mm");
  }
  if (!spacing.empty() && std::min(spacing[0], spacing[1]) < 0) {
    warn_once(warnings,
              concat("its pixel spacing (", spacing[0], ", ", spacing[1],
                     ") is negative, which DICOM forbids; it is taken to reverse the axis"));
  }
  if (slice.pixels->frames() > 1 && tags.own(Tag::kPositionGroup, Tag::kPosition) == nullptr) {
    // That was the first frame's position. A dose lists how far the others are from it, and
    // nuclear medicine which slice each is.
    const DataSet& file = slice.file->tags;
    const std::vector<double> offsets = file.numbers(Tag::kFrameOffsets, slice.pixels->frames());
    const std::vector<double> numbers = file.numbers(Tag::kSliceNumbers);
    const double index = numbers.size() == slice.pixels->frames()
                             ? numbers[slice.frame] - numbers[0]
                             : static_cast<double>(slice.frame);
    const double offset =
        offsets.empty() ? index * (step == 0 ? 1 : step) : offsets[slice.frame] - offsets[0];
    for (int row = 0; row < 3; ++row) affine(row, 3) += offset * normal[row];
    slice.is_placed = slice.is_placed && (step != 0 || !offsets.empty());
  }
  check_placement(affine);
}

}  // namespace

const DataSet* FrameTags::own(Tag group, Tag tag) const {
  return in_group(tags_->items(Tag::kFrameGroups), frame_, group, tag);
}

const DataSet& FrameTags::holder(Tag group, Tag tag) const {
  if (const DataSet* found = own(group, tag)) return *found;
  if (const DataSet* found = in_group(tags_->items(Tag::kSharedGroups), 0, group, tag))
    return *found;
  // Nuclear medicine keeps its geometry with its detectors.
  const std::span<const DataSet> detectors = tags_->items(Tag::kDetectors);
  return tags_->find(tag) != nullptr || detectors.empty() ? *tags_ : detectors.front();
}

std::string Slice::name() const {
  return pixels->frames() == 1 ? file->name : concat("frame ", frame + 1, " of ", file->name);
}

std::string Slice::where() const {
  return concat('(', affine(0, 3), ", ", affine(1, 3), ", ", affine(2, 3), ')');
}

double Slice::misplacement(const Affine& grid, double z) const {
  const Affine to_grid = solve(grid, affine);
  double worst = 0;
  for (const double x : {0.0, static_cast<double>(shape[1] - 1)}) {
    for (const double y : {0.0, static_cast<double>(shape[2] - 1)}) {
      const Vector3 wanted{x, y, z};
      for (int row = 0; row < 3; ++row) {
        worst = std::max(worst, std::abs((to_grid(row, 0) * x) + (to_grid(row, 1) * y) +
                                         to_grid(row, 3) - wanted[row]));
      }
    }
  }
  return worst;
}

void add_slices(const File& file, const Pixels& pixels, Slices& slices,
                std::vector<std::string>& warnings) {
  const std::size_t described = file.tags.items(Tag::kFrameGroups).size();
  if (described != 0 && described != pixels.frames())
    fail(ErrorKind::kFile, "the header describes ", described, " frames, but claims ",
         pixels.frames());
  for (std::size_t frame = 0; frame < pixels.frames(); ++frame) {
    Slice slice{.file = &file, .pixels = &pixels, .frame = frame, .shape = pixels.shape()};
    place(slice, warnings);
    const double slope =
        file.tags.number(Tag::kDoseScaling)
            .value_or(slice.tags().number(Tag::kRescaleGroup, Tag::kSlope).value_or(1));
    // A slope of 0 would leave no image. Like ITK, this takes it for none.
    slice.slope = slope == 0 ? 1 : slope;
    slice.intercept = slice.tags().number(Tag::kRescaleGroup, Tag::kIntercept).value_or(0);
    slices.push_back(slice);
  }
}

void warn_once(std::vector<std::string>& warnings, const std::string& warning) {
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
}

}  // namespace voxaug::detail::itk_io::dicom
