// Where frames lie, and how they stack into a volume. All geometry here is in LPS.

#pragma once

#include "voxaug/core/affine.h"
#include "voxaug/formats/itk/dicom_pixels.h"

namespace voxaug::detail::itk_io::dicom {

/// One frame of one file.
struct Slice {
  const File* file = nullptr;
  const Pixels* pixels = nullptr;
  std::size_t frame = 0;
  /// Its third axis is the normal, with the length of the header's slice spacing.
  Affine affine;
  /// Whether the file gave its position.
  bool is_placed = false;
  /// Whether it gave a position, but left the orientation or the pixel spacing to be guessed.
  bool is_half_placed = false;
  double slope = 1;
  double intercept = 0;

  std::string name() const;
};

/// Adds a slice for each frame.
void add_slices(const File& file, const Pixels& pixels, std::vector<Slice>& slices);

/// Sorts the slices along their normal, and gives the affine of the stack, with any tilt as a
/// shear. Refuses slices that do not lie on one regular grid.
Affine stack(std::vector<Slice>& slices, std::vector<std::string>& warnings);

/// Reverses the order of the slices, and the affine with them.
void reverse(std::vector<Slice>& slices, Affine& affine);

}  // namespace voxaug::detail::itk_io::dicom
