// The frames of DICOM files as slices with a place. All geometry here is in LPS.

#pragma once

#include <array>

#include "voxaug/formats/itk/dicom_pixels.h"
#include "voxaug/formats/placement.h"

namespace voxaug::detail::itk_io::dicom {

/// How far a voxel may lie from its place on a grid, in voxels. Positions are rounded decimals.
inline constexpr double kWorstMisplacement = 0.05;

/// The elements that apply to one frame.
class FrameTags {
 public:
  FrameTags(const DataSet& tags, std::size_t frame) : tags_(&tags), frame_(frame) {}

  /// The frame's own functional `group`, if that has `tag`.
  const DataSet* own(Tag group, Tag tag) const;
  /// The same, or else what holds for the whole file.
  const DataSet& holder(Tag group, Tag tag) const;

  std::vector<double> numbers(Tag group, Tag tag, std::size_t count = 1) const {
    return holder(group, tag).numbers(tag, count);
  }
  std::optional<double> number(Tag group, Tag tag) const { return holder(group, tag).number(tag); }

 private:
  const DataSet* tags_;
  std::size_t frame_;
};

/// One frame of one file, or one tile of a mosaic.
struct Slice {
  const File* file = nullptr;
  const Pixels* pixels = nullptr;
  std::size_t frame = 0;
  /// Samples, columns and rows, and the column and row of the frame at which it starts.
  Dims shape;
  std::array<std::int64_t, 2> corner{};
  /// Its third axis is the normal, with the length of the header's slice spacing.
  Affine affine;
  /// Whether the file gave its position.
  bool is_placed = false;
  double slope = 1;
  double intercept = 0;

  FrameTags tags() const { return {file->tags, frame}; }
  std::string name() const;
  /// Its position, for a message.
  std::string where() const;
  double height(const Vector3& normal) const { return dot(column_of(affine, 3), normal); }
  /// How far its corners are from where `grid` puts those of the slice at index `z`, in voxels.
  double misplacement(const Affine& grid, double z) const;
};

using Slices = std::vector<Slice>;

/// Adds a slice for each frame, and a warning for what had to be guessed unless that is there.
void add_slices(const File& file, const Pixels& pixels, Slices& slices,
                std::vector<std::string>& warnings);

bool is_mosaic(const DataSet& tags);

/// The slices that a Siemens mosaic has tiled.
Slices unpack_mosaic(const Slice& mosaic, std::vector<std::string>& warnings);

/// Drops the slices that only show where the others lie.
void drop_localizers(Slices& slices, std::vector<std::string>& warnings);

/// Sorts the slices along their normal. Refuses any that differ in size or orientation.
void sort_along_normal(Slices& slices);

/// Deals sorted slices into volumes, one for each time, echo or b-value, and drops copies. Notes in
/// the header of `image` what tells the volumes apart.
std::vector<Slices> split_volumes(const Slices& slices, StoredImage& image);

/// The even grid of a volume's sorted slices, with any tilt as a shear.
struct Stack {
  Affine affine;
  /// If they are uneven: for each slice of the grid, its fractional index among them.
  std::vector<double> sources;
};

/// Refuses slices that lie on no regular grid, or that are uneven without `resamples_gaps`.
Stack fit_stack(const Slices& slices, bool resamples_gaps, std::vector<std::string>& warnings);

/// The values of the volumes, indexed x, y, z[, volume][, colour].
Tensor decode_volumes(const std::vector<Slices>& volumes, const Stack& stack,
                      const ReadRequest& request);

/// Adds a warning that many slices may cause.
void warn_once(std::vector<std::string>& warnings, const std::string& warning);

}  // namespace voxaug::detail::itk_io::dicom
