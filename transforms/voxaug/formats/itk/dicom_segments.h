// Labels in DICOM: SEG has frames of pixels, and RTSTRUCT has contours.

#pragma once

#include <map>

#include "voxaug/formats/itk/dicom_file.h"

namespace voxaug::detail::itk_io::dicom {

struct Segment {
  int number = 0;
  std::string name;
};

/// Those that the items of the sequence `list` describe.
std::vector<Segment> list_segments(const File& file, Tag list, Tag number, Tag name);

/// The number of a segment. Refuses an element that is absent, or is none.
int segment_number(const DataSet& holder, Tag tag);

/// The voxels that the wanted segments are painted into. Threads may paint different voxels at
/// once.
class Canvas {
 public:
  Canvas(const std::vector<Segment>& segments, const SegmentChoice& options, const Dims& shape);

  /// The channel or class of the segment of this number, or -1 if it is not wanted.
  int layer_of(int number) const;
  const std::string& name_of(int layer) const { return names_.at(layer); }

  /// `voxel` counts with x fastest. Refuses to paint one class over another.
  void paint(int layer, std::int64_t voxel, std::uint8_t value = 1) {
    if (as_classes_) {
      paint_class(layer, voxel);
    } else {
      std::byte& held = voxels_.view[(layer * shape_.product()) + voxel];
      held = std::max(held, std::byte{value});
    }
  }

  /// Gives `image` the voxels, indexed x, y, z[, channel], and the names.
  void hand_over(StoredImage& image) const;

 private:
  void paint_class(int layer, std::int64_t voxel);

  Dims shape_;
  bool as_classes_;
  DType dtype_ = DType::kUInt8;
  /// By the numbers of the file's segments.
  std::map<int, int> layers_;
  /// By layer.
  std::map<int, std::string> names_;
  Bytes voxels_;
};

/// Reads a SEG on a grid of its own, where the frames that it leaves out are empty.
void read_segmentation(const File& file, const ReadRequest& request, StoredImage& image);

/// Draws an RTSTRUCT on the grid that the request gives.
void read_contours(const File& file, const ReadRequest& request, StoredImage& image);

}  // namespace voxaug::detail::itk_io::dicom
