// ImageJ, OME and tifffile each say in the description of a TIFF file what its pages are.

#pragma once

#include <array>
#include <optional>
#include <string>

#include "voxaug/formats/pictures/tiff_page.h"

namespace voxaug::detail {

struct TiffDescription {
  struct Axis {
    /// 'Z', 'T' or 'C', or '?' for one that has no name.
    char name = '?';
    std::int64_t length = 1;
  };

  /// Those along which the pages run, the fastest first. Empty if nothing describes them.
  std::vector<Axis> axes;
  /// Whether the images may follow the first one's pixels, without pages of their own.
  bool may_be_contiguous = false;
  /// What keeps the description from being followed, if anything does.
  std::string obstacle;
  /// Along x, y and z.
  std::optional<std::array<double, 3>> spacing;
  std::string unit;

  /// Reads that of the page which `tiff` is on.
  static TiffDescription of(const TiffFile& tiff);

  std::int64_t images() const;
};

}  // namespace voxaug::detail
